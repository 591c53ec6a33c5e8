/* What only the `kafmoon` command needs: the terminal, standard output, JSON text, and libedit. */
#ifndef KM_CONSOLE_API_H
#define KM_CONSOLE_API_H

#include "base/export.h"

/* 0 if the descriptor is not a terminal. A size that the terminal does not know is 0. */
KM_API int km_terminal_size(int fd, int *columns, int *rows);

/* The columns that UTF-8 text takes. It stops before passing `limit`, and sets the bytes it took.
 */
KM_API int km_text_width(const char *text, int length, int limit, int *taken);

/* Writes what the descriptor takes within `wait_ms`. Returns the count, or -1 with errno set. */
KM_API int km_output_write(int fd, const char *bytes, int length, int wait_ms);

/* Whether the reader of a pipe has gone. */
KM_API int km_output_closed(int fd);

/* Creates the file if need be, for its owner alone, and likewise the folders above it. 0, with
 * errno set, on failure. */
KM_API int km_file_make_private(const char *path);

/* Writes the bytes as a quoted JSON string, which takes at most 6 * length + 2. Returns the count,
 * or -1 if they are not UTF-8. Every control character is escaped. */
KM_API int64_t km_json_string(const char *bytes, int64_t length, char *into);

/* ---- Signals ---- */

KM_API void km_signal_ignore_pipe(void);

/* luajit's Ctrl-C handler removes itself when it runs. The first call remembers the handler, and
 * each later one puts it back. */
KM_API void km_signal_keep_interrupt(void);

/* The first of these signals goes to the handler of SIGTERM, which km_signal_allow_force must have
 * seen, and later ones are ignored. One that is ignored
 * already, as under nohup, stays so. */
KM_API void km_signal_treat_as_term(int number);

/* Lets a signal that is being caught end the process if it comes again a second or more later. */
KM_API void km_signal_allow_force(int number);

/* ---- The line editor ----
 *
 * libedit blocks while it reads, even in the middle of a search. So it runs on a stack of its own,
 * and its callbacks switch back to Lua's. Lua loads the library, which nginx then never needs. */

enum {
    KM_EDITOR_INPUT = -1, /* resume with a byte, or with -1 to abandon the line */
    KM_EDITOR_DONE = -2,  /* km_editor_line has the result */
    /* Any other status is a key bound to `on_key`: resume with one of libedit's CC_ codes. */
};

typedef struct km_editor_callbacks {
    void *prompt, *read_character, *on_key;
} km_editor_callbacks;

KM_API const km_editor_callbacks *km_editor_get_callbacks(void);

/* Calls `el_gets(editline, ...)`. The prompt is borrowed until the line is done. */
KM_API int km_editor_start(void *el_gets, void *editline, const char *prompt);
KM_API int km_editor_resume(int answer);
KM_API const char *km_editor_line(void); /* NULL at the end of input */

#endif
