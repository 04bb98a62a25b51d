#pragma once

#include <fcntl.h>
#include <unistd.h>

namespace ctrecon {

/// Occupies the descriptors of closed standard streams. A new file takes the lowest free descriptor, so messages
/// would otherwise be written into that file. Each stream is opened against its direction, so using it still fails.
inline void occupy_closed_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) >= 0) continue;
    const int opened = ::open("/dev/null", (stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
    if (opened > STDERR_FILENO) ::close(opened);  // Another thread was quicker.
  }
}

}  // namespace ctrecon
