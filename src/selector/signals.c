/* Signals as events. libev's own watchers cannot hand a signal on to the handler they replace. */
#include "selector/loop.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

static struct {
    km_loop *loop;
    uint32_t id;
    int shield;
    bool guarding;
    volatile sig_atomic_t pending[NSIG], caught[NSIG];
    bool installed[NSIG];
    struct sigaction previous[NSIG];
} signals;

static void on_signal(int number) {
    /* A second Ctrl-C gets through the shield, so a task that never waits can be stopped. */
    if (!signals.caught[number] && (signals.shield <= 0 || signals.pending[number])) {
        signals.previous[number].sa_handler(number);
        return;
    }
    int error = errno;
    signals.pending[number] = true;
    km_loop_kick(signals.loop);
    errno = error;
}

static void emit_pending(km_loop *loop) {
    for (int number = 1; number < NSIG; number++) {
        if (!signals.pending[number]) continue;
        signals.pending[number] = false;
        km_loop_emit(loop,
                     (km_event){.type = KM_EVENT_SIGNAL, .target = signals.id, .code = number});
    }
}

static bool install(km_loop *loop, uint32_t id, int number) {
    signals.loop = loop;
    signals.id = id;
    loop->on_kick = emit_pending;
    /* As with luajit's handler, Ctrl-C ends a blocking read unless the script catches it. */
    struct sigaction ours = {.sa_handler = on_signal,
                             .sa_flags = signals.caught[number] ? SA_RESTART : 0};
    if (sigaction(number, &ours, signals.installed[number] ? NULL : &signals.previous[number]))
        return false;
    signals.installed[number] = true;
    return true;
}

static void restore(int number) {
    if (signals.installed[number]) sigaction(number, &signals.previous[number], NULL);
    signals.installed[number] = false;
    signals.caught[number] = signals.pending[number] = false;
}

void km_signal_catch(km_loop *loop, uint32_t id, int signal, bool enabled) {
    if (!enabled && !(signal == SIGINT && signals.guarding)) {
        restore(signal);
        return;
    }
    signals.caught[signal] = enabled;
    install(loop, id, signal);
}

void km_signal_guard_interrupt(km_loop *loop, uint32_t id) {
    struct sigaction current;
    sigaction(SIGINT, NULL, &current);
    if (signals.installed[SIGINT] || current.sa_handler == SIG_DFL ||
        current.sa_handler == SIG_IGN || current.sa_flags & SA_SIGINFO)
        return;
    signals.guarding = install(loop, id, SIGINT);
}

int *km_signal_shield(void) {
    return &signals.shield;
}

/* The child has no loop to tell. */
static void restore_all(void) {
    for (int number = 1; number < NSIG; number++) restore(number);
    signals.guarding = false;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, restore_all);
}
