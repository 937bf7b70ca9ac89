/* pin_links COMMAND...   pins every BPF link of a guest, and then becomes the command.
 *
 * Without uprobe_multi, the kernel takes a tenth of a second to remove each probe. A pinned link
 * outlives symtap's descriptor, so symtap reports at once, and the guest powers off with them. */
#include <bpf/bpf.h>
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(2, "usage: pin_links COMMAND...");

    for (__u32 id = 0; bpf_link_get_next_id(id, &id) == 0;) {
        char path[64];
        snprintf(path, sizeof(path), "/sys/fs/bpf/link-%u", id);
        int link = bpf_link_get_fd_by_id(id);
        if (link < 0 || (bpf_obj_pin(link, path) != 0 && errno != EEXIST))
            err(2, "can't pin %s", path);
        close(link);
    }

    execv(argv[1], argv + 1);
    err(2, "can't run %s", argv[1]);
}
