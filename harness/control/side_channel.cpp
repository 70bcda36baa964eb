#include "harness/control/side_channel.hpp"

#include <numeric>

#include "harness/probe/host.hpp"
#include "harness/probe/interfaces.hpp"
#include "results/diagnose/networks.hpp"
#include "results/support/json_fields.hpp"
#include "results/support/text.hpp"

namespace ncclbench {

NCCLBENCH_DEFINE_JSON(Credentials, job, token);
NCCLBENCH_DEFINE_JSON(Listing, stack, port, addresses, routable);

std::vector<int> first_numbers(int count) {
  std::vector<int> numbers(static_cast<std::size_t>(count));
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

bool SideChannel::open(const Rendezvous& rendezvous, int self, Services services) {
  const std::string stack = network_stack_id();
  const bool one_host = sorted_unique(rendezvous(stack)).size() == 1;
  server_ = std::make_unique<Server>(one_host);

  const std::vector<Interface> interfaces = one_host ? std::vector<Interface>() : list_interfaces();
  Json own = listing_of(interfaces, stack, server_->port());
  if (self == 0) own["credentials"] = Credentials::fresh();
  for (const std::string& text : rendezvous(dump(own))) {
    const Json listing = Json::parse(text);
    read_field(listing, "credentials", directory_.credentials);
    directory_.listings.push_back(listing.get<Listing>());
  }
  directory_.self = self;
  directory_.own_subnets = subnets_of(interfaces);

  services.answers[Request::post] = [this](Caller caller, const std::string& message) {
    control_.deliver(caller.process, message);
    return std::string();
  };
  server_->start(directory_.credentials, self, std::move(services));
  if (one_host) return true;

  const Team everyone(control_, first_numbers(directory_.size()), self);
  return !has(rendezvous(control_.connect(everyone.neighbours(), Seconds(3)) ? "connected" : "cut off"),
              "cut off");
}

}  // namespace ncclbench
