/* What the command adds to the runtime's handling of signals. */
#include "base/api.h"
#include "console/api.h"

#include <signal.h>

/* timeout(1) and closing terminals send a signal twice at once, and mean it once. */
static const double SAME_REQUEST_SECONDS = 1;

static void (*handlers[NSIG])(int);
static double first_at;

void km_signal_ignore_pipe(void) {
    signal(SIGPIPE, SIG_IGN);
}

void km_signal_keep_interrupt(void) {
    static struct sigaction kept;
    static bool known;
    sigaction(SIGINT, known ? &kept : NULL, known ? NULL : &kept);
    known = true;
}

static void raise_term(int number) {
    sigaction(number, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    handlers[SIGTERM](SIGTERM);
}

void km_signal_treat_as_term(int number) {
    struct sigaction action;
    sigaction(number, NULL, &action);
    if (action.sa_handler != SIG_DFL) return;
    sigaction(number, &(struct sigaction){.sa_handler = raise_term, .sa_flags = SA_RESTART}, NULL);
}

static void on_signal(int number) {
    if (first_at == 0) first_at = km_now();
    if (km_now() - first_at < SAME_REQUEST_SECONDS) {
        handlers[number](number);
        return;
    }
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    raise(number);
}

void km_signal_allow_force(int number) {
    struct sigaction action;
    sigaction(number, NULL, &action);
    handlers[number] = action.sa_handler;
    action.sa_handler = on_signal;
    sigaction(number, &action, NULL);
}
