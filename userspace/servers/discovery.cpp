#include "userspace/servers/discovery.h"

#include "analysis/servers/registry.h"

namespace wbt {

#define WBT_SKIP(folder)
#define WBT_DECLARE(folder)                 \
    namespace folder {                      \
    std::unique_ptr<Discovery> discovery(); \
    }
WBT_SERVERS(WBT_SKIP, WBT_DECLARE)

std::vector<std::unique_ptr<Discovery>> all_discoveries() {
    std::vector<std::unique_ptr<Discovery>> all;
#define WBT_LIST(folder) all.push_back(folder::discovery());
    WBT_SERVERS(WBT_SKIP, WBT_LIST)
    return all;
}

}  // namespace wbt
