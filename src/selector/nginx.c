/* Puts the loop's descriptor into nginx's own loop. It needs three of nginx's symbols, and none of
 * its headers or struct layouts. */
#include "selector/loop.h"
#include "selector/nginx_api.h"

#include <dlfcn.h>
#include <sys/epoll.h>

static struct {
    km_loop *loop;
    km_pump pump;
    void **cycle;
    intptr_t (*add_event)(void *cycle, int fd, intptr_t events, void (*handler)(void *));
    int (*post)(void *semaphore, int count);
} worker;

static void on_ready(void *event) {
    (void)event;
    km_pump *pump = &worker.pump;
    km_loop_poll(worker.loop);
    pump->polled_at = worker.loop->now;
    if (!pump->giving_way && (pump->awake || !km_loop_settle(worker.loop))) return;
    pump->giving_way = false;
    pump->awake = true;
    if (pump->semaphore) worker.post(pump->semaphore, 1);
}

km_pump *km_nginx_pump(void) {
    return &worker.pump;
}

const char *km_nginx_check(void) {
    if (worker.pump.semaphore || worker.loop)
        return "another Lua state in this worker uses kafmoon; is lua_code_cache off?";
    worker.cycle = dlsym(RTLD_DEFAULT, "ngx_cycle");
    worker.add_event = dlsym(RTLD_DEFAULT, "ngx_add_channel_event");
    worker.post = dlsym(RTLD_DEFAULT, "ngx_http_lua_ffi_sema_post");
    if (!worker.cycle) return "it does not export ngx_cycle";
    if (!worker.add_event) return "it does not export ngx_add_channel_event";
    if (!worker.post) return "it does not export ngx_http_lua_ffi_sema_post";
    return NULL;
}

int km_nginx_watch(km_loop *loop) {
    if (worker.loop) return true;
    if (worker.add_event(*worker.cycle, loop->descriptor, EPOLLIN | EPOLLRDHUP, on_ready) != 0)
        return false;
    km_loop_poll(loop); /* only now does libev tell the kernel of the loop's own descriptors */
    worker.loop = loop;
    return true;
}
