#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "os/posix/guard.hpp"
#include "os/posix/spawn.hpp"

namespace gpusup::os {

GuardLink::GuardLink(Loop& loop, std::filesystem::path state_folder, Children::LeftoverHandler report)
    : loop_(loop), state_folder_(std::move(state_folder)), report_(std::move(report)), retry_(loop) {
  start();
}

GuardLink::~GuardLink() {
  if (!socket_ || pid_ == 0 || !wards_.empty()) return;
  // With nothing to stop it leaves at once; seeing it out means that nothing of gpusup outlives a clean exit.
  shutdown(socket_->get(), SHUT_WR);
  pollfd closed{.fd = socket_->get()};
  if (poll(&closed, 1, 1000) > 0) waitpid(pid_, nullptr, 0);
}

void GuardLink::start() {
  std::array<int, 2> ends{-1, -1};
  socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data());
  Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  const Command command{
      .argv = {"/proc/self/exe"}, .env = {{"GPUSUP_STATE_DIR", state_folder_.string()}}, .workdir = "/"};
  const auto pid =
      ours ? spawn(command, {.input = theirs.get(), .marker = helper_marker, .shown_name = guard_name}) : Error{};
  if (!pid) return retry_.after(1s, [this] { start(); });
  pid_ = *pid;
  const timeval patience{.tv_sec = 1};
  setsockopt(ours.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  socket_ = std::make_unique<Watch>(loop_, std::move(ours));
  listen();
  for (const auto& [child, entry] : wards_) send(entry.first, entry.second);
}

// A report has a line for each leftover worker: its key, after "!" if it is stuck and "+" if not.
void GuardLink::listen() {
  socket_->when_readable([this] {
    std::string message(static_cast<std::size_t>(std::max<ssize_t>(
                            recv(socket_->get(), nullptr, 0, MSG_DONTWAIT | MSG_PEEK | MSG_TRUNC), 1)),
                        '\0');
    const ssize_t length = recv(socket_->get(), message.data(), message.size(), MSG_DONTWAIT);
    if (length == 0 || (length < 0 && errno != EAGAIN)) return;
    listen();
    if (length < 0) return;
    std::set<std::string> stopping, stuck;
    for (const auto& line : split(message, '\n')) {
      if (!line.empty()) (line[0] == '!' ? stuck : stopping).insert(line.substr(1));
    }
    report_(stopping, stuck);
  });
}

void GuardLink::tell(const Ward& ward, int output) {
  const bool is_new = wards_.insert_or_assign(ward.child, std::pair(ward, output)).second;
  if (ward.gone) wards_.erase(ward.child);
  send(ward, is_new ? output : -1);
}

void GuardLink::send(const Ward& ward, int output) {
  if (pid_ == 0) return;
  Ward copy = ward;
  iovec body{&copy, sizeof copy};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof output)> control{};
  msghdr message{.msg_iov = &body, .msg_iovlen = 1};
  if (output >= 0) {
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    *header = {.cmsg_len = CMSG_LEN(sizeof output), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(header), &output, sizeof output);
  }
  ssize_t sent = 0;
  do {
    sent = sendmsg(socket_->get(), &message, MSG_NOSIGNAL);
  } while (sent < 0 && errno == EINTR);
  if (sent < 0) kill(pid_, SIGKILL);
}

void GuardLink::note_reaped(pid_t pid) {
  if (pid != pid_) return;
  pid_ = 0;
  socket_.reset();
  retry_.after(100ms, [this] { start(); });
}

}  // namespace gpusup::os
