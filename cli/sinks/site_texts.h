/* The text for a site is the same at every hit, so a sink makes it once. */
#pragma once

#include "cli/events/event.h"

/* By the sites' numbers. A zeroed one is empty. */
typedef VEC(char *) site_texts;

/* The place for the site's text, which is NULL until the caller puts one from malloc there. */
static inline char **site_text(site_texts *texts, const struct event_site *site)
{
    while (texts->count <= site->number)
        vec_push(texts, NULL);
    return &texts->at[site->number];
}

static inline void site_texts_deinit(site_texts *texts)
{
    vec_each (text, texts)
        free(*text);
    free(texts->at);
}
