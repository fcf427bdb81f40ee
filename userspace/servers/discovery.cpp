#include "userspace/servers/discovery.h"

#include "analysis/servers/registry.h"
#include "userspace/servers/locator.h"

namespace wbt {

#define WBT_SKIP(folder)
#define WBT_DECLARE(folder)                 \
    namespace folder {                      \
    std::unique_ptr<Discovery> discovery(); \
    const Locator& locator();               \
    }
WBT_SERVERS(WBT_SKIP, WBT_DECLARE, WBT_DECLARE)

Discoveries all_discoveries() {
    Discoveries all;
#define WBT_ADD(folder) all.push_back(folder::discovery());
    WBT_SERVERS(WBT_SKIP, WBT_ADD, WBT_SKIP)
    all.push_back(finder());
    all.push_back(kubelet());
    return all;
}

std::span<const Locator* const> all_locators() {
#define WBT_LIST(folder) &folder::locator(),
    static const std::array locators{WBT_SERVERS(WBT_SKIP, WBT_SKIP, WBT_LIST)};
    return locators;
}

}  // namespace wbt
