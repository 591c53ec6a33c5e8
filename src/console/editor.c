#include "base/memory.h"
#include "console/api.h"

#include <ucontext.h>
#include <wchar.h>

/* An incremental search recurses once for each key. */
enum { STACK_BYTES = 1 << 20 };

typedef const char *line_reader(void *editline, int *count);

static struct {
    ucontext_t caller, own;
    void *stack, *editline;
    line_reader *read_line;
    const char *prompt, *line;
    int status, answer;
} editor;

static int ask(int status) {
    editor.status = status;
    swapcontext(&editor.own, &editor.caller);
    return editor.answer;
}

static const char *prompt(void *editline) {
    (void)editline;
    return editor.prompt;
}

static int read_character(void *editline, wchar_t *character) {
    (void)editline;
    mbstate_t state = {0};
    for (int answer; (answer = ask(KM_EDITOR_INPUT)) >= 0;) {
        char byte = (char)answer;
        size_t result = mbrtowc(character, &byte, 1, &state);
        if (result <= 1) return 1;
        if (result == (size_t)-1) state = (mbstate_t){0};
    }
    *character = 0;
    return 0;
}

static unsigned char on_key(void *editline, wint_t key) {
    (void)editline;
    return ask((int)key);
}

const km_editor_callbacks *km_editor_get_callbacks(void) {
    static const km_editor_callbacks callbacks = {prompt, read_character, on_key};
    return &callbacks;
}

static void edit_line(void) {
    int count = 0;
    editor.line = editor.read_line(editor.editline, &count);
    editor.status = KM_EDITOR_DONE;
}

int km_editor_start(void *el_gets, void *editline, const char *prompt) {
    if (!editor.stack) editor.stack = km_allocate(STACK_BYTES);
    editor.read_line = el_gets;
    editor.editline = editline;
    editor.prompt = prompt;
    getcontext(&editor.own);
    editor.own.uc_stack = (stack_t){.ss_sp = editor.stack, .ss_size = STACK_BYTES};
    editor.own.uc_link = &editor.caller;
    makecontext(&editor.own, edit_line, 0);
    return km_editor_resume(0);
}

int km_editor_resume(int answer) {
    editor.answer = answer;
    swapcontext(&editor.caller, &editor.own);
    return editor.status;
}

const char *km_editor_line(void) {
    return editor.line;
}
