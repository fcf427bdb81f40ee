#include <gmock/gmock.h>

#include <random>

#include "userspace/servers/postgres/sessions.h"
#include "userspace/servers/postgres/statement.h"

namespace wbt::postgres {
namespace {

TEST(Statement, LosesEachKindOfLiteralAndKeepsNames) {
    for (const auto& [given, kept] : std::vector<std::pair<std::string_view, std::string_view>>{
             {"UPDATE t1 SET a = a + -5 WHERE id = 7;", "UPDATE t1 SET a = a + ? WHERE id = ?;"},
             {"select a-1, 1.5e-3, .5, 0xFF, 1_000", "select a-?, ?, ?, ?, ?"},
             {"select 'it''s', e'a\\\\', B'01', x'FF' from t", "select ?, ?, ?, ? from t"},
             {"ALTER ROLE dba PASSWORD 'secret'", "ALTER ROLE dba PASSWORD ?"},
             {"DO $x$ $$ secret $$ $x$; select $$a$$, $1, a$b$c", "DO ?; select ?, $1, a$b$c"},
             {"select \"it's 1\" from \"a\"\"b\"", "select \"it's 1\" from \"a\"\"b\""},
             {"  select /* a /* secret */ it's */ 1 -- secret\r\n\tfrom t\n", "select ? from t"},
             {"autovacuum: VACUUM public.orders", "autovacuum: VACUUM public.orders"},
             {"select 'a\\', 'secret' from t", "select ?"},
             {"", ""}}) {
        EXPECT_EQ(without_literals(given), kept);
    }
}

TEST(Statement, ShowsNoLiteralWhereverItIsCut) {
    const std::array pieces{"'Z'",        "'Z''Z'",       "E'Z\\'Z'", "E'Z\\\\'", "$$Z'Z$$",
                            "$a$Z$$Z$a$", "/*Z/*Z*/'Z*/", "--Z'Z\n",  "777",      "\"a'b\"",
                            "name",       "$1",           "U&'Z'",    "'Z'\n'Z'", "-7.7e+7"};
    std::mt19937 random(1);
    for (int round = 0; round < 200; ++round) {
        std::string statement;
        for (int count = 0; count < 6; ++count)
            statement.append(pieces[random() % pieces.size()]).append(random() % 2 == 0 ? " " : ",");
        for (std::size_t length = 0; length <= statement.size(); ++length) {
            ASSERT_EQ(without_literals(statement.substr(0, length)).find_first_of("Z7"), std::string::npos)
                << statement.substr(0, length);
        }
    }
}

TEST(Title, GivesTheLoginOnlyWhereItIsPlain) {
    const auto login = [](std::string_view title) {
        const ServerSession session = login_in_title(title);
        return session.user + "@" + session.database;
    };
    EXPECT_EQ(login("postgres: etl shop [local] UPDATE"), "etl@shop");
    EXPECT_EQ(login("postgres: 15/main: etl shop 10.0.0.7(5432) idle in transaction"), "etl@shop");
    EXPECT_EQ(login("postgres: etl shop ::1(5432) COMMIT waiting for 0/1A"), "etl@shop");
    EXPECT_EQ(login("postgres: walsender replica 10.0.0.7(5432) streaming 0/1A"), "replica@");
    EXPECT_EQ(login("postgres: autovacuum worker shop"), "@shop");
    EXPECT_EQ(login("postgres: etl my shop [local] idle"), "@");
    EXPECT_EQ(login("postgres: checkpointer "), "@");
    EXPECT_EQ(login("/usr/bin/postgres"), "@");
}

TEST(WaitEvent, BlocksAClientOnlyIfItIsALock) {
    EXPECT_EQ(wait_named(0x03000005).name, "Lock:transactionid");
    EXPECT_EQ(wait_named(0x03000063).name, "Lock");
    EXPECT_TRUE(wait_named(0x01000003).blocks);
    EXPECT_FALSE(wait_named(0x08000001).blocks);
    EXPECT_EQ(wait_named(0x06000000).name, "");
}

}  // namespace
}  // namespace wbt::postgres
