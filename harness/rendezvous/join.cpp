#include "harness/rendezvous/join.hpp"

#include <future>
#include <thread>
#include <utility>

#include "harness/bootstrap/connect.hpp"
#include "harness/inventory/interfaces.hpp"
#include "harness/os/resolver.hpp"
#include "harness/os/signals.hpp"
#include "harness/rendezvous/failures.hpp"
#include "harness/rendezvous/messages_json.hpp"
#include "results/common/messages.hpp"
#include "results/common/parallel.hpp"
#include "results/common/text.hpp"

namespace ncclbench::rendezvous {
namespace {

constexpr Seconds time_for_port{5};       // the previous job of a script may still hold it
constexpr Seconds servers_head_start{3};  // so that its report, which knows the most, comes first

/// One process's wait at the rendezvous.
class Joiner {
 public:
  Joiner(const MeetingPoint& point, JoinOptions options) : point_(point), options_(std::move(options)) {}

  Joined run() {
    if (point_.serves) serve();
    if (!result_.failure) wait_for_others();
    return std::move(result_);
  }

 private:
  struct Answer {
    Obstacle obstacle;  // where there is no reply from this job
    std::optional<JoinReply> reply;
  };

  Seconds waited() const { return Clock::now() - start_; }

  bool is_over(Seconds extra) const {
    return options_.timeout.count() > 0 && waited() >= options_.timeout + extra;
  }

  void serve() {
    std::string error;
    do {
      for (const std::uint16_t port : point_.ports) {
        try {
          result_.server = std::make_unique<RendezvousServer>(
              port, point_.is_local, Membership(options_.request.job, options_.size));
          return;
        } catch (const std::system_error& taken) {
          error = taken.what();
        }
        if (meets_twin_at(port)) return;
      }
      std::this_thread::sleep_for(Seconds(0.2));
    } while (waited() < time_for_port && !is_over(Seconds(0)) && os::caught_signal().empty());
    fail(port_in_use(point_, error), true);
  }

  /// Whether the port's holder is waiting for a job that cannot be told from this one. Both jobs then end.
  bool meets_twin_at(std::uint16_t port) {
    for (Answer answer; (answer = ask({"127.0.0.1"}, port)).reply;) {
      if (answer.reply->status == JoinStatus::waiting) continue;
      fail(indistinguishable_jobs(point_, {}), true);
      return true;
    }
    return false;
  }

  void wait_for_others() {
    Obstacle latest;
    for (Seconds pause{0.01};; pause = std::min(pause * 1.5, Seconds(0.5))) {
      const Answer answer = result_.server ? ask({"127.0.0.1"}, result_.server->port()) : find_server();
      // After a signal only this process leaves, so that a restarted one can take its place.
      const bool is_signalled = !os::caught_signal().empty();
      if (answer.reply && (answer.reply->status != JoinStatus::waiting || is_signalled))
        return finish(*answer.reply);
      // Once the other side has given up, its port says less than it did.
      if (!answer.reply &&
          (answer.obstacle.kind > Obstacle::Kind::refused || latest.kind <= Obstacle::Kind::refused))
        latest = answer.obstacle;
      if (!answer.reply && (is_over(servers_head_start) || is_signalled))
        return fail(server_not_found(point_, latest, options_, waited()), options_.prints_status);
      show_wait(answer);
      if (!answer.reply) std::this_thread::sleep_for(pause);
    }
  }

  /// A name server may take many seconds, so it is asked on another thread. A pod's name may appear late, and
  /// may change its address.
  void refresh_addresses() {
    if (!lookup_.valid()) {
      lookup_ = start_detached(
          [host = point_.is_local ? "127.0.0.1" : point_.host] { return os::resolve_name(host).addresses; });
    }
    if (is_ready(lookup_, Seconds(addresses_.empty() ? 1 : 0))) addresses_ = std::exchange(lookup_, {}).get();
  }

  Answer find_server() {
    if (admitted_) {
      if (Answer answer = ask({result_.first_rank.address}, result_.first_rank.port); answer.reply)
        return answer;
    }
    refresh_addresses();
    if (addresses_.empty()) return {{Obstacle::Kind::no_name}};
    std::optional<Obstacle> clearest;
    for (const std::uint16_t port : point_.ports) {
      Answer answer = ask(addresses_, port);
      if (answer.reply) return answer;
      if (!clearest || answer.obstacle.kind > clearest->kind) clearest = answer.obstacle;
      if (!os::caught_signal().empty()) break;
    }
    return {*clearest};
  }

  Answer ask(const std::vector<std::string>& addresses, std::uint16_t port) {
    std::vector<bootstrap::Attempt> attempts;
    for (const double delay : {0.0, 0.4}) {
      for (const std::string& address : addresses)
        attempts.push_back({address, Seconds(delay), bootstrap::small_segments});
    }
    bootstrap::ConnectResult connection = bootstrap::connect_first(
        attempts, port, {credentials_.banner(0), credentials_.auth_token(options_.request.index)},
        Seconds(admitted_ ? 3 : 1));
    admitted_ = false;
    if (!connection.stream) {
      const bool refused = connection.contact == Contact::gone;
      return {{refused ? Obstacle::Kind::refused : Obstacle::Kind::no_answer, port, connection.failure}};
    }

    JoinRequest& request = options_.request;
    request.gives_up = is_over(Seconds(0));
    const auto answer =
        connection.stream->round_trip(bootstrap::Request::join, bootstrap::pack(request), Seconds(5));
    if (!answer) return {{Obstacle::Kind::token, port}};
    const auto reply = bootstrap::unpack<JoinReply>(*answer);
    if (reply.status == JoinStatus::other_job) return {{Obstacle::Kind::other_job, port, reply.differences}};
    admitted_ = true;
    result_.first_rank.address = connection.address;
    result_.first_rank.port = port;
    return {.reply = reply};
  }

  void show_wait(const Answer& answer) {
    const bool prints_status = answer.reply && point_.shares_output ? point_.serves : options_.prints_status;
    if (!prints_status || waited() < next_message_ || is_over(Seconds(0))) return;
    const bool is_first = next_message_ < Seconds(5);
    next_message_ = waited() + std::clamp(waited(), Seconds(10), Seconds(60));
    print_message(describe_wait(point_, answer.reply ? answer.reply->missing : "",
                                answer.reply ? std::nullopt : std::optional(answer.obstacle), options_,
                                waited()));
    if (is_first) {
      print_message(
          fmt::format("this process waits because of {}. To run it alone, add --standalone", point_.source));
    }
  }

  void finish(const JoinReply& reply) {
    if (reply.status == JoinStatus::complete) {
      result_.first_rank.key = reply.key;
      result_.first_rank.rank = reply.ranks.first;
      result_.first_rank.size = reply.ranks.job_size;
      result_.rank_count = reply.ranks.count;
      return;
    }
    const std::optional<Membership> membership =
        result_.server ? std::optional(result_.server->membership()) : std::nullopt;
    fail(reply.status == JoinStatus::conflict
             ? indistinguishable_jobs(point_, membership ? membership->rivals() : std::vector<JoinRequest>())
             : never_came(point_, result_.first_rank.port, reply.missing, membership, options_, waited()),
         point_.serves);
    if (point_.serves) result_.failure->details["wrong_address"] = doubt_about_address();
    if (!point_.serves && options_.prints_status && !point_.shares_output)
      print_message("the job did not start: " + result_.failure->text);
  }

  /// Why the address may not lead the others to this process. It may still be right behind a gateway.
  std::string doubt_about_address() {
    if (point_.is_local)
      return point_.counts_nodes ? point_.host + " is a loopback address, which no other host can reach" : "";
    refresh_addresses();
    const auto is_own = [](const std::string& address) {
      return inventory::route_interface("", address) == "lo";
    };
    if (addresses_.empty() || std::ranges::any_of(addresses_, is_own)) return "";
    return fmt::format("the first process runs on {}, and {} is another host's address",
                       options_.request.host, point_.host);
  }

  void fail(Event failure, bool reports) {
    result_.failure = std::move(failure);
    result_.reports = reports;
  }

  const MeetingPoint& point_;
  JoinOptions options_;
  const bootstrap::Credentials credentials_ = rendezvous_credentials();
  const Clock::time_point start_ = Clock::now();
  Seconds next_message_{2};
  std::shared_future<std::vector<std::string>> lookup_;
  std::vector<std::string> addresses_;
  bool admitted_ = false;
  Joined result_;
};

}  // namespace

Joined join(const MeetingPoint& point, JoinOptions options) {
  options.request.instance = bootstrap::random_hex(16);
  return Joiner(point, std::move(options)).run();
}

}  // namespace ncclbench::rendezvous
