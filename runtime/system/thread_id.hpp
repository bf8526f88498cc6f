#pragma once

#include <sys/syscall.h>
#include <unistd.h>

namespace weft::runtime {

/// `gettid`, which glibc lacks before 2.30.
inline long thread_id() { return syscall(SYS_gettid); }

}  // namespace weft::runtime
