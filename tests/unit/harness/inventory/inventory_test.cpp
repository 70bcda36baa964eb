#include <gmock/gmock.h>
#include <unistd.h>

#include "harness/inventory/container.hpp"
#include "harness/inventory/settings.hpp"
#include "harness/os/environment.hpp"
#include "results/common/files.hpp"
#include "results/model/settings.hpp"

namespace ncclbench::inventory {
namespace {

class Inventory : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root); }

  std::filesystem::path put(const std::string& name, std::string_view content) {
    std::filesystem::create_directories((root / name).parent_path());
    write_file(root / name, content);
    return root / name;
  }

  const std::filesystem::path root = testing::TempDir() + "inventory-" + std::to_string(::getpid());
};

TEST_F(Inventory, SecretsAndTheLaunchersOwnValuesAreNotRecorded) {
  for (const char* name :
       {"NCCL_IB_HCA", "NCCL_IB_PKEY", "UCX_TLS", "FI_PROVIDER", "OMPI_MCA_btl", "CUDA_VISIBLE_DEVICES"}) {
    EXPECT_TRUE(is_recorded_setting(name)) << name;
  }
  for (const char* name :
       {"", "PATH", "AWS_SECRET_ACCESS_KEY", "NCCL_API_KEY", "NCCL_Token", "FI_CXI_AUTH_KEY", "UCX_PASSWORD",
        "OMPI_MCA_orte_precondition_transports", "OMPI_MCA_ess_base_vpid", "OMPI_MCA_mca_base_env_list",
        "OMPI_COMM_WORLD_RANK", "PMIX_SERVER_URI4"}) {
    EXPECT_FALSE(is_recorded_setting(name)) << name;
  }
}

TEST_F(Inventory, EachLibraryRanksItsSourcesInItsOwnWay) {
  for (const char* name : {"NCCL_A", "OMPI_MCA_a", "OMPI_MCA_forced"}) ::setenv(name, "environment", 1);
  const Settings settings = read_settings({
      .nccl = {put("user", "NCCL_A=1\nNCCL_B=first\r\nNCCL_B=2\n#NCCL_C=3\nexport NCCL_C=4\nHF_TOKEN=5"),
               root / "missing", put("system", "NCCL_B=6\nNCCL_C=a=b\nOMPI_MCA_late=7")},
      .open_mpi = {put("mine", "a = 1\nb = 2\n  b\t= last one \n# c = 3\n--mca d 4"),
                   put("site", "b = 5\nc=6")},
      .open_mpi_override = put("override", "forced = file"),
  });
  for (const char* name : {"NCCL_A", "OMPI_MCA_a", "OMPI_MCA_forced"}) ::unsetenv(name);

  const Settings expected{{"NCCL_A", "environment"},     {"NCCL_B", "first\r"},      {"NCCL_C", "a=b"},
                          {"OMPI_MCA_a", "environment"}, {"OMPI_MCA_b", "last one"}, {"OMPI_MCA_c", "6"},
                          {"OMPI_MCA_d", "4"},           {"OMPI_MCA_forced", "file"}};
  EXPECT_THAT(settings, testing::IsSupersetOf(expected));
  EXPECT_FALSE(settings.contains("HF_TOKEN") || settings.contains("OMPI_MCA_late"));
}

TEST_F(Inventory, AContainerIsKnownByItsMarks) {
  if (!os::environment({"container", "KUBERNETES_SERVICE_HOST", "ENROOT_PID", "POD_NAME"}).empty())
    GTEST_SKIP() << "the environment has a container's marks already";
  Host host{.hostname = "job-0"};
  EXPECT_FALSE(describe_container(host, root));

  const auto seen = [&] {
    const Container container = describe_container(host, root).value();
    return container.runtime + " " + container.network + " " + container.pod;
  };
  put(".dockerenv", "");
  EXPECT_EQ(seen(), "docker none ");
  host.interfaces = {{.name = "eth0", .kind = InterfaceKind::veth, .addresses = {{"172.17.0.2", 16}}}};
  put("etc/hosts", "# Kubernetes-managed hosts file.\n");
  EXPECT_EQ(seen(), "kubernetes bridge job-0");
  put("proc/sys/net/core/netdev_max_backlog", "1000\n");
  EXPECT_EQ(seen(), "kubernetes host ");
  put("proc/self/mountinfo", "9 8 0:5 /enroot-data/pyxis_1 / rw - xfs /dev/md0 rw\n");
  EXPECT_EQ(seen(), "enroot host ");
}

}  // namespace
}  // namespace ncclbench::inventory
