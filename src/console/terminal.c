/* The terminal's size, the width of text, and the command's own files. */
#include "base/memory.h"
#include "console/api.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wchar.h>

int km_terminal_size(int fd, int *columns, int *rows) {
    struct winsize size;
    if (ioctl(fd, TIOCGWINSZ, &size)) return false;
    *columns = size.ws_col;
    *rows = size.ws_row;
    return true;
}

int km_text_width(const char *text, int length, int limit, int *taken) {
    int width = 0;
    for (*taken = 0; *taken < length;) {
        wchar_t character;
        int size = mbtowc(&character, text + *taken, length - *taken);
        int columns = size > 0 ? wcwidth(character) : 1;
        if (columns < 0) columns = 1;
        if (columns > limit - width) break;
        width += columns;
        *taken += size > 0 ? size : 1;
    }
    return width;
}

int km_output_write(int fd, const char *bytes, int length, int wait_ms) {
    if (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, wait_ms) <= 0) return 0;
    /* Other processes share the flag, so it is set only for the moment. */
    int flags = fcntl(fd, F_GETFL);
    fcntl(fd, F_SETFL, flags | O_NONBLOCK);
    int count = (int)write(fd, bytes, length), error = errno;
    fcntl(fd, F_SETFL, flags);
    errno = error;
    return count < 0 && (error == EAGAIN || error == EINTR) ? 0 : count;
}

int km_output_closed(int fd) {
    struct pollfd output = {.fd = fd};
    return poll(&output, 1, 0) > 0 && output.revents & (POLLERR | POLLHUP);
}

int km_file_make_private(const char *path) {
    char *folder = km_copy_string(path);
    for (char *slash = strchr(folder, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(folder, S_IRWXU); /* if it matters that this failed, open says so */
        *slash = '/';
    }
    free(folder);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0) return false;
    struct stat status; /* /dev/null must keep its mode */
    bool done = !fstat(fd, &status) && (!S_ISREG(status.st_mode) || !fchmod(fd, S_IRUSR | S_IWUSR));
    close(fd);
    return done;
}
