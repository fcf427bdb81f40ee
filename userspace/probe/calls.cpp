#include "userspace/probe/hooks.h"

#include <sys/syscall.h>

#include <initializer_list>

namespace wbt {

void describe_syscalls(std::span<wbt_syscall> by_number) {
    const auto set = [&](wbt_call call, int traits, std::initializer_list<int> numbers) {
        for (const int number : numbers)
            by_number[number] = {static_cast<__u16>(call), static_cast<__u16>(traits)};
    };
    for (wbt_syscall& entry : by_number) entry = {WBT_CALL_OTHER, 0};
    constexpr int hooked_fd = WBT_FD_FIRST | WBT_HOOKED;
    set(WBT_CALL_READ, WBT_FD_FIRST,
        {SYS_read, SYS_pread64, SYS_readv, SYS_preadv, SYS_preadv2, SYS_readahead});
    set(WBT_CALL_WRITE, WBT_FD_FIRST, {SYS_write, SYS_pwrite64, SYS_writev, SYS_pwritev});
    set(WBT_CALL_WRITE, WBT_FD_FIRST | WBT_MAY_SYNC, {SYS_pwritev2});
    set(WBT_CALL_WRITE, WBT_FD_THIRD, {SYS_copy_file_range});
    set(WBT_CALL_OPEN, 0, {SYS_openat, SYS_openat2});
    set(WBT_CALL_CLOSE, hooked_fd | WBT_FD_CLOSED, {SYS_close});
    set(WBT_CALL_CLOSE, 0, {SYS_dup3, SYS_close_range});
    set(WBT_CALL_RENAME, WBT_HOOKED, {SYS_renameat, SYS_renameat2});
    set(WBT_CALL_UNLINK, WBT_HOOKED | WBT_PATH_SECOND, {SYS_unlinkat});
    set(WBT_CALL_TRUNCATE, hooked_fd, {SYS_ftruncate});
    set(WBT_CALL_TRUNCATE, WBT_HOOKED, {SYS_truncate});
    set(WBT_CALL_FALLOCATE, hooked_fd, {SYS_fallocate});
    set(WBT_CALL_FADVISE, hooked_fd, {SYS_fadvise64});
    set(WBT_CALL_UMOUNT, 0, {SYS_umount2});
    set(WBT_CALL_MOUNT, 0, {SYS_mount, SYS_fsconfig});
    set(WBT_CALL_IOCTL, hooked_fd, {SYS_ioctl});
    set(WBT_CALL_STAT, 0, {SYS_newfstatat, SYS_statx, SYS_fstat});
    set(WBT_CALL_MKDIR, 0, {SYS_mkdirat});
    set(WBT_CALL_READDIR, WBT_FD_FIRST, {SYS_getdents64});
    set(WBT_CALL_LSEEK, WBT_FD_FIRST, {SYS_lseek});
    set(WBT_CALL_OTHER, WBT_FD_FIRST, {SYS_fchmod, SYS_fchown, SYS_fsetxattr, SYS_fremovexattr});
    set(WBT_CALL_OTHER, WBT_ON_FILES,
        {SYS_linkat, SYS_symlinkat, SYS_mknodat, SYS_fchmodat, SYS_fchownat, SYS_utimensat, SYS_setxattr,
         SYS_lsetxattr, SYS_removexattr, SYS_lremovexattr, SYS_sendfile, SYS_splice});
    set(WBT_CALL_EXIT, 0, {SYS_exit, SYS_exit_group});
    set(WBT_CALL_IO_SUBMIT, 0, {SYS_io_submit});
    set(WBT_CALL_IO_URING, 0, {SYS_io_uring_enter});
    set(WBT_CALL_SYNC_FILE_RANGE, hooked_fd, {SYS_sync_file_range});
    set(WBT_CALL_FSYNC, hooked_fd, {SYS_fsync});
    set(WBT_CALL_FDATASYNC, hooked_fd, {SYS_fdatasync});
    set(WBT_CALL_MSYNC, WBT_HOOKED, {SYS_msync});
    set(WBT_CALL_SYNCFS, hooked_fd, {SYS_syncfs});
    set(WBT_CALL_SYNC, WBT_HOOKED, {SYS_sync});
    // The last two are futex_waitv and futex_wait, which older headers lack.
    set(WBT_CALL_OTHER, WBT_LOCKS, {SYS_futex, SYS_semop, SYS_semtimedop, SYS_flock, SYS_fcntl, 449, 455});
    set(WBT_CALL_OTHER, WBT_POLLS, {SYS_ppoll, SYS_pselect6, SYS_epoll_pwait, SYS_epoll_pwait2});
    set(WBT_CALL_OTHER, WBT_SIGNALS, {SYS_kill, SYS_tgkill});
#ifdef SYS_open
    // arm64 has only the *at forms.
    set(WBT_CALL_OPEN, 0, {SYS_open, SYS_creat});
    set(WBT_CALL_CLOSE, 0, {SYS_dup2});
    set(WBT_CALL_RENAME, WBT_HOOKED, {SYS_rename});
    set(WBT_CALL_UNLINK, WBT_HOOKED, {SYS_unlink, SYS_rmdir});
    set(WBT_CALL_STAT, 0, {SYS_stat, SYS_lstat});
    set(WBT_CALL_MKDIR, 0, {SYS_mkdir});
    set(WBT_CALL_OTHER, WBT_ON_FILES, {SYS_link, SYS_symlink, SYS_mknod, SYS_chmod, SYS_chown, SYS_lchown});
    set(WBT_CALL_OTHER, WBT_POLLS, {SYS_poll, SYS_select, SYS_epoll_wait});
#endif
}

}  // namespace wbt
