// Usage: idle-worker FIFO LINES. Writes its pid to the FIFO, prints that many 100-byte lines, writes it again if there
// were any, and sleeps.

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const int fifo = open(argv[1], O_WRONLY);
  const pid_t pid = getpid();
  const long lines = std::strtol(argv[2], nullptr, 10);
  if (write(fifo, &pid, sizeof pid) < 0) return 1;
  for (long line = 0; line < lines; ++line) {
    std::printf("20270102 13:21:00 136279841 %9ld 74f9cb82889b2adf speed 428 ETA 1d 02:18; Z=4359243871 (avg 43)\n",
                line);
  }
  if (std::fflush(stdout) != 0 || (lines > 0 && write(fifo, &pid, sizeof pid) < 0)) return 1;
  pause();
}
