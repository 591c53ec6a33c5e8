/* A circular list whose links live inside its members. A link that points at itself is in none. */
#ifndef KM_BASE_LIST_H
#define KM_BASE_LIST_H

#include <stdbool.h>

typedef struct km_list {
    struct km_list *next, *previous;
} km_list;

static inline void km_list_init(km_list *list) {
    list->next = list->previous = list;
}

static inline bool km_list_empty(const km_list *list) {
    return list->next == list;
}

/* Before the list's head is at its end. */
static inline void km_list_insert_before(km_list *position, km_list *link) {
    link->next = position;
    link->previous = position->previous;
    position->previous->next = link;
    position->previous = link;
}

static inline void km_list_remove(km_list *link) {
    link->previous->next = link->next;
    link->next->previous = link->previous;
    km_list_init(link);
}

/* Removes and returns the first member of a list that is not empty. */
static inline km_list *km_list_shift(km_list *list) {
    km_list *first = list->next;
    list->next = first->next;
    list->next->previous = list;
    km_list_init(first);
    return first;
}

/* The body may remove `link`, and no other member. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `link` is the name being declared */
#define KM_LIST_EACH(link, list)                                                                   \
    for (km_list *link = (list)->next, *link##_next = (link)->next; (link) != (list);              \
         (link) = link##_next, link##_next = (link)->next)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
