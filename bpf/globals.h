/* What all the BPF programs use: the settings, the state, and a way to declare maps. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "bpf/control.h"
#include "bpf/kernel.h"

const volatile struct probe_settings settings;
struct probe_state state;

/* The runner sets the true sizes before loading: see attach/sizes.c. */
#define MAP(name, kind, key_type, value_type)                                                      \
    struct {                                                                                       \
        __uint(type, kind);                                                                        \
        __uint(max_entries, 1);                                                                    \
        __uint(key_size, sizeof(key_type));                                                        \
        __uint(value_size, sizeof(value_type));                                                    \
    } name SEC(".maps")
