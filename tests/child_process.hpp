// Running part of a test in a process of its own.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <functional>

namespace weft::test {

/// Forks a child that calls `body`. One that hangs is ended by an alarm.
inline pid_t start_child(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child != 0) return child;
  alarm(60);
  try {
    _exit(body() ? 0 : 1);
  } catch (...) {
    _exit(2);
  }
}

/// Waits for the child, and tells whether its body returned true.
inline bool succeeded(pid_t child) {
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

inline bool holds_in_child(const std::function<bool()>& body) {
  return succeeded(start_child(body));
}

}  // namespace weft::test
