/* Circular lists whose links live inside their members. A list's head is one more link. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct Link {
  struct Link *previous, *next;
} Link;

#define CONTAINER_OF(pointer, Type, member) ((Type *)((char *)(pointer)-offsetof(Type, member)))

static inline void list_init(Link *link) {
  link->previous = link->next = link;
}

static inline bool list_is_empty(const Link *head) {
  return head->next == head;
}

static inline void list_append(Link *head, Link *link) {
  *link = (Link){head->previous, head};
  head->previous->next = link;
  head->previous = link;
}

/* Removing it again does nothing. */
static inline void list_remove(Link *link) {
  link->previous->next = link->next;
  link->next->previous = link->previous;
  list_init(link);
}
