/* Input from descriptors that belong to the script. */
#include "base/memory.h"
#include "selector/loop.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

struct km_watch {
    ev_io io;
    km_loop *loop;
    uint32_t id;
};

static void on_readable(struct ev_loop *ev, ev_io *io, int events) {
    (void)events;
    km_watch *watch = KM_CONTAINER(io, km_watch, io);
    ev_io_stop(ev, io);
    km_loop_emit(watch->loop, (km_event){.type = KM_EVENT_READABLE, .target = watch->id});
}

km_watch *km_watch_new(km_loop *loop, uint32_t id, int fd) {
    km_watch *watch = km_allocate(sizeof *watch);
    *watch = (km_watch){.loop = loop, .id = id};
    ev_init(&watch->io, on_readable);
    watch->io.fd = -1;
    if (fcntl(fd, F_GETFD) >= 0)
        km_loop_watch(loop, &watch->io, fd, EV_READ);
    else /* libev would abort; the caller's read will say what is wrong */
        on_readable(loop->ev, &watch->io, 0);
    return watch;
}

void km_watch_free(km_watch *watch) {
    ev_io_stop(watch->loop->ev, &watch->io);
    km_loop_forget(watch->loop, watch->id);
    free(watch);
}

int km_file_descriptor(void *file) {
    return fileno(file);
}

int km_file_read(void *file, char *into, int size) {
    /* Other processes share the flag, so it is set only for the moment. */
    int fd = fileno(file), flags = fcntl(fd, F_GETFL);
    fcntl(fd, F_SETFL, flags | O_NONBLOCK);
    int count = (int)fread(into, 1, size, file), error = errno;
    fcntl(fd, F_SETFL, flags);
    if (!ferror(file)) return count;
    clearerr(file);
    errno = error;
    if (count) return count;
    return error == EAGAIN || error == EINTR ? -1 : -2;
}
