#include <pmix.h>

#include "harness/bootstrap/pmix_abi.hpp"
#include "tests/abi/same_abi.hpp"

using namespace ncclbench::bootstrap::pmix;

#define CHECK_PMIX(name) CHECK_FUNCTION(std::add_pointer_t<name>, PMIx_##name)

CHECK_PMIX(Init);
CHECK_PMIX(Finalize);
CHECK_PMIX(Put);
CHECK_PMIX(Commit);
CHECK_PMIX(Fence);
CHECK_PMIX(Get);
CHECK_PMIX(Lookup);
CHECK_PMIX(Abort);

CHECK_FIELD(Proc, job, pmix_proc_t, nspace);
CHECK_FIELD(Proc, rank, pmix_proc_t, rank);
CHECK_FIELD(Value, type, pmix_value_t, type);
CHECK_FIELD(Value, data, pmix_value_t, data);
CHECK_FIELD(Info, key, pmix_info_t, key);
CHECK_FIELD(Info, directives, pmix_info_t, flags);
CHECK_FIELD(Info, value, pmix_info_t, value);
CHECK_FIELD(Published, by, pmix_pdata_t, proc);
CHECK_FIELD(Published, key, pmix_pdata_t, key);
CHECK_FIELD(Published, value, pmix_pdata_t, value);
CHECK_VALUE(every_rank, PMIX_RANK_WILDCARD);
CHECK_VALUE(global_scope, PMIX_GLOBAL);
CHECK_VALUE(Type::flag, PMIX_BOOL);
CHECK_VALUE(Type::string, PMIX_STRING);

int main() {}
