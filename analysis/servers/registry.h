// One line for each server. FOLDER/ here defines wbt::FOLDER::profile(). A DISCOVERED server also has
// userspace/servers/FOLDER/, which defines wbt::FOLDER::discovery().
#pragma once

#define WBT_SERVERS(DESCRIBED, DISCOVERED) \
    DISCOVERED(postgres)                   \
    DESCRIBED(driver)
