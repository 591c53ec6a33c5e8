/* Puts the loop's descriptor into nginx's own loop. It needs three of nginx's symbols, and none of
 * its headers or struct layouts. */
#include "selector/loop.h"

#include <dlfcn.h>
#include <sys/epoll.h>

static struct {
    km_loop *loop;
    void *semaphore;
    int (*post)(void *semaphore, int count);
} worker;

static void on_ready(void *event) {
    (void)event;
    km_loop_poll(worker.loop);
    if (km_loop_settle(worker.loop)) worker.post(worker.semaphore, 1);
}

const char *km_nginx_attach(km_loop *loop, void *semaphore) {
    /* A second Lua state in one worker: lua_code_cache is off, or both http and stream use us. */
    if (worker.loop) return "another Lua state in this worker uses kafmoon; is lua_code_cache off?";
    void **cycle = dlsym(RTLD_DEFAULT, "ngx_cycle");
    intptr_t (*add_event)(void *cycle, int fd, intptr_t events, void (*handler)(void *)) =
        dlsym(RTLD_DEFAULT, "ngx_add_channel_event");
    worker.post = dlsym(RTLD_DEFAULT, "ngx_http_lua_ffi_sema_post");
    if (!cycle) return "this nginx does not export ngx_cycle";
    if (!add_event) return "this nginx does not export ngx_add_channel_event";
    if (!worker.post) return "this nginx does not export ngx_http_lua_ffi_sema_post";
    if (add_event(*cycle, loop->descriptor, EPOLLIN | EPOLLRDHUP, on_ready) != 0)
        return "ngx_add_channel_event failed; worker_connections may be used up";
    worker.loop = loop;
    worker.semaphore = semaphore;
    return NULL;
}
