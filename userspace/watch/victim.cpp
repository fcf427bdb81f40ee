#include "userspace/watch/victim.h"

#include "analysis/report/parts.h"
#include "analysis/servers/profile.h"

namespace wbt::watch {
namespace {

// A path can be missing, or be another mount namespace's, so the disks narrow the choice first.
std::string mount_at(const Metadata& metadata, const Site& site) {
    std::string_view holding, only;
    bool several = false;
    for (const FileSystem& system : metadata.file_systems) {
        if (site.disks != 0 && system.disks != site.disks) continue;
        const std::string_view point = system.mount_point;
        if (!site.path.empty() && is_within(site.path, point) && point.size() > holding.size())
            holding = point;
        several |= !only.empty() && only != point;
        only = point;
    }
    return std::string(several ? holding : only);
}

}  // namespace

Victim victim_at(const Metadata& metadata, const Site& site) {
    Victim victim{mount_at(metadata, site), site.process->role};
    if (!victim.role.empty()) return victim;
    if (const Profile* profile = Servers(metadata).role_of(Doer::of(site)).profile)
        victim.role = profile->name;
    return victim;
}

Victim victim_of(const Metadata& metadata, const HeldUp& thread) {
    Victim victim = victim_at(metadata, *thread.site);
    if (thread.behind) victim.mount = mount_at(metadata, *thread.behind);
    return victim;
}

double own_share(const Incident& incident) {
    double own_ms = 0;
    for (const Part& part : incident.culprits) own_ms += part.own ? part.ms : 0;
    return own_ms > 0 ? own_ms / total_ms(incident.culprits) : 0;
}

}  // namespace wbt::watch
