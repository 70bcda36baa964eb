#include "harness/bootstrap/bootstrap_network.hpp"

#include <numeric>

#include "harness/inventory/host.hpp"
#include "harness/inventory/interfaces.hpp"
#include "results/analysis/networks.hpp"
#include "results/common/json_fields.hpp"
#include "results/common/text.hpp"

namespace ncclbench::bootstrap {

NCCLBENCH_DEFINE_JSON(Credentials, job, token);
NCCLBENCH_DEFINE_JSON(PeerAddress, stack, port, addresses, routable);

std::vector<int> first_numbers(int count) {
  std::vector<int> numbers(static_cast<std::size_t>(count));
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

bool BootstrapNetwork::open(const Rendezvous& rendezvous, int self, RequestHandlers handlers) {
  const std::string stack = inventory::network_stack_id();
  const bool one_host = sorted_unique(rendezvous(stack)).size() == 1;
  server_ = std::make_unique<Server>(one_host);

  const std::vector<Interface> interfaces =
      one_host ? std::vector<Interface>() : inventory::list_interfaces();
  Json own = peer_address_of(interfaces, stack, server_->port());
  if (self == 0) own["credentials"] = Credentials::fresh();
  for (const std::string& text : rendezvous(dump(own))) {
    const Json peer_address = parse_json(text);
    read_field(peer_address, "credentials", address_book_.credentials);
    address_book_.peers.push_back(peer_address.get<PeerAddress>());
  }
  address_book_.self = self;
  address_book_.own_subnets = analysis::subnets_of(interfaces);

  handlers.answers[Request::post] = [this](Caller caller, const std::string& message) {
    transport_.deliver(caller.process, message);
    return std::string();
  };
  server_->start(address_book_.credentials, self, std::move(handlers));
  if (one_host) return true;

  const BootstrapGroup world(transport_, first_numbers(address_book_.size()), self);
  return !has(rendezvous(transport_.connect(world.neighbors(), Seconds(3)) ? "connected" : "cut off"),
              "cut off");
}

}  // namespace ncclbench::bootstrap
