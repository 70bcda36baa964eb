#include "harness/control/socket_control.hpp"

#include <thread>

namespace ncclbench {

bool SocketControl::connect(const std::vector<int>& processes, Seconds timeout) {
  return std::all_of(processes.begin(), processes.end(), [&](int process) {
    return (outboxes_[process].stream = directory_.call(process, timeout).stream).has_value();
  });
}

void SocketControl::send(int to, const std::string& message) {
  Outbox& outbox = outboxes_[to];
  const std::string numbered = fmt::format("{} {}", ++outbox.sent, message);
  for (Seconds patience(1);; patience *= 1.5) {
    if (!outbox.stream) outbox.stream = directory_.call(to, patience).stream;
    if (outbox.stream && outbox.stream->ask(Request::post, numbered, patience)) return;
    outbox.stream.reset();
    std::this_thread::sleep_for(patience / 10);
  }
}

void SocketControl::deliver(int from, const std::string& numbered_message) {
  const std::uint64_t number = std::stoull(numbered_message);
  const std::scoped_lock lock(mutex_);
  Inbox& inbox = inboxes_[from];
  if (number != inbox.received + 1) return;  // it arrived before, and only the acknowledgement was lost
  inbox.received = number;
  inbox.messages.push_back(numbered_message.substr(numbered_message.find(' ') + 1));
  arrived_.notify_one();
}

std::string SocketControl::receive(int from) {
  std::unique_lock lock(mutex_);
  std::deque<std::string>& messages = inboxes_[from].messages;
  arrived_.wait(lock, [&] { return !messages.empty(); });
  std::string message = std::move(messages.front());
  messages.pop_front();
  return message;
}

}  // namespace ncclbench
