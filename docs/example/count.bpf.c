/* The BPF half of count.c. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

__u64 hits;

SEC("uprobe")
int count(void *registers)
{
    __sync_fetch_and_add(&hits, 1);
    return 0;
}
