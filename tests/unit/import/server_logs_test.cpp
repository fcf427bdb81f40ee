// The servers' logs, in the shapes in which people post them.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "analysis/import/alignment.h"

namespace wbt {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Micros midday = 1741089600 * second;  // 2025-03-04 12:00:00 UTC

LogTimeline timeline_of(const std::string& text, const std::string& zone = "") {
    const LogOptions options{{.log_timezone = zone}};
    const auto logs = parse_log(text, "input", options);
    if (!logs) throw std::runtime_error(logs.error().message + " in: " + text);
    const auto timeline = place_logs(*logs, options, nullptr);
    if (!timeline) throw std::runtime_error(timeline.error().message + " in: " + text);
    return *timeline;
}

// "SENSE KIND of MS until SECONDS after midday"
std::vector<std::string> told(const std::string& text, const std::string& zone = "") {
    std::vector<std::string> notices;
    for (const Notice& one : timeline_of(text, zone).notices) {
        notices.push_back(fmt::format("{} {} of {:g} until {:g}", name_of(one.sense), one.kind,
                                      to_ms(one.duration), to_seconds(one.time - midday)));
    }
    return notices;
}

std::vector<double> phase_times(const std::string& text) {
    std::vector<double> times;
    for (const Phase& phase : timeline_of(text).phases) times.push_back(to_seconds(phase.time - midday));
    return times;
}

// Each was taken in at 12:00:30.004 UTC.
std::vector<std::string> in_every_wrapping(const std::string& line) {
    using nlohmann::json;
    const std::string time = "2025-03-04T12:00:30.004000000Z";
    return {time + " " + line,
            time + " stderr F " + line,
            "db-1  | " + time + " " + line,
            "[pod/db-0/db] " + time + " " + line,
            "2025-03-04T13:00:30.004+01:00\t" + line,
            "2025-03-04T13:00:30.004+0100 host server[41]: " + line,
            json{{"log", line + "\n"}, {"stream", "stderr"}, {"time", time}}.dump(),
            json{{"MESSAGE", line}, {"__REALTIME_TIMESTAMP", "1741089630004000"}}.dump(),
            json::array({{{"textPayload", line}, {"timestamp", time}}}).dump(2),
            json{{"events", {{{"message", line}, {"timestamp", 1741089630004}}}}}.dump(4)};
}

TEST(Notices, AreTheSameInEveryWrapping) {
    const std::pair<const char*, const char*> cases[] = {
        {R"({"level":"warn","ts":"2025-03-04T07:00:30.000-0500","caller":"wal/wal.go:9","msg":"slow fdatasync","took":"1.5s"})",
         "slow_storage wal_sync of 1500 until 30"},
        {"2025-03-04 14:00:30.000000 W | wal: sync duration of 1m2.5s, expected less than 1s",
         "slow_storage wal_sync of 62500 until 30"},
        {"2025-03-04T12:00:30.000000Z 0 [Note] [MY-011953] [InnoDB] Page cleaner took 4800ms to flush 7 "
         "pages",
         "slow_storage page_cleaner of 4800 until 30"},
        {"2025-03-04  9:00:30 0 [ERROR] InnoDB: Crash recovery is broken due to insufficient "
         "innodb_log_file_size; "
         "last checkpoint LSN=1, current LSN=2.",
         "throttle redo_log of 0 until 30"},
        {"1:S 04 Mar 2025 12:00:30.000 * Asynchronous AOF fsync is taking too long (disk is busy?).",
         "slow_storage aof_fsync of 2000 until 30"},
        {R"({"t":{"$date":"2025-03-04T12:00:30.000+00:00"},"s":"I","ctx":"conn3","msg":"Slow query","attr":)"
         R"({"numYields":0,"storage":{"data":{"timeReadingMicros":800000}},"durationMillis":900}})",
         "slow_storage read of 900 until 30"},
    };
    EXPECT_THAT(told("2025-03-04T12:00:30Z\twarn\twal/wal.go:9\tslow fdatasync\t{\"took\": \"1.5s\"}"),
                ElementsAre(cases[0].second));
    for (const auto& [line, expected] : cases) {
        EXPECT_THAT(told("Mar 04 12:00:30 host server[41]: " + std::string(line)), testing::SizeIs(1))
            << line;
        for (const std::string& text : in_every_wrapping(line))
            EXPECT_THAT(told(text), ElementsAre(expected)) << text;
    }
}

TEST(Notices, EtcdsLateHeartbeatDoesNotBlameStorage) {
    EXPECT_THAT(
        told(
            R"({"ts":1741089601.5,"caller":"etcdserver/raft.go:1","msg":"leader failed to send out heartbeat on time; took too long","exceeded-duration":"80ms"})"
            "\n"
            R"({"ts":"2025-03-04T12:00:09Z","caller":"backend/backend.go:1","msg":"defragmented","took":"3s"})"),
        ElementsAre("other heartbeat of 80 until 1.5", "work defrag of 3000 until 9"));
}

TEST(Notices, MySqlTimesAPauseButNotAnotherConsumersLag) {
    EXPECT_THAT(
        told("2025-03-04T12:00:01Z 0 [Warning] [MY-1] [InnoDB] Redo log is running out of free space, "
             "pausing\n"
             "2025-03-04T12:00:04Z 0 [Note] [MY-2] [InnoDB] Redo log reclaimed some free space, resuming\n"
             "2025-03-04T12:00:09Z 0 [Warning] [MY-3] [InnoDB] due to the 'MEB' consumer still lagging\n"),
        ElementsAre("throttle redo_log of 0 until 1", "throttle redo_log of 3000 until 4"));
}

TEST(Notices, MongoDbBlamesStorageOnlyForItsOwnFigures) {
    const auto query = [](const std::string& command, const std::string& figures) {
        return told(
            R"({"t":{"$date":"2025-03-04T12:00:05Z"},"ctx":"conn1","msg":"Slow query","attr":{"command":{)" +
            command + R"(},"numYields":0,)" + figures + R"("durationMillis":700}})");
    };
    EXPECT_THAT(query(R"("timeReadingMicros":700000)", ""),
                ElementsAre("other slow_operation of 700 until 5"));
    EXPECT_THAT(query("", R"("writeConcern":{"w":1,"j":true},"waitForWriteConcernDurationMillis":690,)"),
                ElementsAre("slow_storage journal of 700 until 5"));
    EXPECT_THAT(query("", R"("writeConcern":{"w":"majority"},"waitForWriteConcernDurationMillis":690,)"),
                ElementsAre("other write_concern of 690 until 5"));
    EXPECT_THAT(
        told("2025-03-04T12:00:05.000+0000 I  COMMAND  [conn1] command a.b numYields:3 storage:{ data: { "
             "timeReadingMicros: 600000 } } protocol:op_msg 700ms"),
        ElementsAre("slow_storage read of 700 until 5"));
}

TEST(Notices, SurviveMail) {
    EXPECT_THAT(
        told("You wrote:\r\n> 2025-03-04T12:00:09.000000Z 0 [Note] InnoDB: page_cleaner: 1000ms\r\n"
             "> intended loop took\r\n> 4100ms. The settings\r\n"
             R"(> {"ts":"2025-03-04T12:00:20Z","caller":"wal/wal.go:1","msg":"slow)"
             "\r\n"
             R"(> fdatasync","took":"1.5s"})"
             "\r\nWhat now?"),
        ElementsAre("slow_storage page_cleaner of 4100 until 9", "slow_storage wal_sync of 1500 until 20"));
}

TEST(Notices, NewestFirstIsTheSameLog) {
    const std::string lines[] = {
        "5:M 04 Mar 2025 12:00:01.000 * Background append only file rewriting started by pid 6\n",
        "5:M 04 Mar 2025 12:00:05.000 * Asynchronous AOF fsync is taking too long (disk is busy?).\n",
        "5:M 04 Mar 2025 12:00:08.000 * Background AOF rewrite terminated with success\n"};
    for (const std::string& text : {lines[0] + lines[1] + lines[2], lines[2] + lines[1] + lines[0]}) {
        EXPECT_THAT(told(text, "UTC"),
                    ElementsAre("slow_storage aof_fsync of 2000 until 5", "work rewrite of 7000 until 8"));
    }
}

TEST(Notices, RocksDbGetsItsZoneFromALaterEventToo) {
    const auto stall = [](int at) {
        return fmt::format(
            "2025/03/04-14:00:{}.000000 7 [WARN] [default] Stopping writes because we have 2 immutable "
            "memtables\n"
            "2025/03/04-14:00:{}.000000 8 [default] Level summary: files[1]\n",
            at, at + 2);
    };
    EXPECT_THAT(
        told(stall(10) + "2025/03/04-14:00:15.000000 8 EVENT_LOG_v1 {\"time_micros\": 1741089615000000}\n" +
             stall(20)),
        ElementsAre("throttle memtables of 2000 until 12", "throttle memtables of 2000 until 22"));
}

TEST(Notices, LoggedSqlIsNone) {
    const std::string fake =
        "2025-03-04T12:00:01Z 0 [Note] InnoDB: page_cleaner: 1000ms intended loop took 5000ms.";
    EXPECT_THAT(told("2025-03-04 12:00:00 UTC [1] LOG:  checkpoint starting: time\n"
                     "2025-03-04 12:00:01 UTC [2] LOG:  statement: select '" +
                     fake + "\n\t" + fake),
                IsEmpty());
}

TEST(Checkpoints, AreReadInOtherLanguages) {
    const char* logs[][3] = {
        {"СООБЩЕНИЕ", "начата контрольная точка: wal",
         "контрольная точка завершена: записано буферов: 128 (1.0%); добавлено файлов WAL 0; запись=20.000 "
         "сек., "
         "синхр.=3.000 сек., всего=30.000 сек."},
        {"LOG", "Checkpoint beginnt: wal",
         "Checkpoint komplett: 128 Puffer geschrieben (1.0%); Schreiben=20,000 s, Sync=3,000 s, "
         "gesamt=30,000 s"},
        {"LOG", "début du checkpoint : wal",
         "checkpoint terminé : a écrit 128 tampons (1.0%); écriture=20.000 s, synchronisation=3.000 s, "
         "total=30.000 s"},
        {"LOG", "チェックポイント開始: wal",
         "チェックポイント完了: 128個のバッファを出力 (1.0%); 書き出し=20.000秒, 同期=3.000秒, "
         "全体=30.000秒"},
        {"로그", "체크포인트 시작: wal",
         "체크포인트 작업완료: 128개(1.0%) 버퍼 씀; 쓰기시간: 20.000 s, 동기화시간: 3.000 s, 전체시간: "
         "30.000 s"},
    };
    for (const auto& [severity, start, end] : logs) {
        const std::string text = fmt::format(
            "2025-03-04 15:00:00.000 MSK [7] {0}:  {1}\n2025-03-04 15:00:30.000 MSK [7] {0}:  {2}\n",
            severity, start, end);
        ASSERT_THAT(phase_times(text), ElementsAre(0, 20, 23, 30)) << text;
        EXPECT_EQ(timeline_of(text).phases[0].reason, "wal") << text;
        EXPECT_EQ(timeline_of(text).phases[3].bytes, mib) << text;
    }
}

TEST(Checkpoints, AWarningCanSpanLines) {
    EXPECT_THAT(
        told("2025-03-04 12:00:09 UTC [7] LOG:  les points de vérification (checkpoints) arrivent trop "
             "fréquemment\n\t(toutes les 6 secondes)\n"),
        ElementsAre("other frequent_checkpoints of 6000 until 9"));
}

TEST(Checkpoints, AreTheSameInEveryWrapping) {
    const std::string message =
        "checkpoint complete: fast wait: wrote 128 buffers (1.0%); write=20.000 s, sync=3.000 s, "
        "total=30.000 s";
    for (
        const std::string& line :
        {"2025-03-04 12:00:30.000 UTC [7] LOG:  " + message,
         "2025-03-04 12:00:30.000 UTC,,,7,,6.1,8,,2025-03-04 09:00:00 UTC,,0,LOG,00000,\"" + message + "\",,",
         R"({"msg":"record","record":{"log_time":"2025-03-04 12:00:30.000 UTC","error_severity":"LOG","message":")" +
             message + "\"}}"}) {
        for (const std::string& text : in_every_wrapping(line)) {
            ASSERT_THAT(phase_times(text), ElementsAre(0, 20, 23, 30)) << text;
            EXPECT_EQ(timeline_of(text).phases[0].reason, "fast wait") << text;
        }
    }
}

TEST(Checkpoints, ACutLineKeepsItsWholeFigures) {
    const std::string start =
        "2025-03-04 12:00:00.000 UTC [7] LOG:  checkpoint starting: time\n"
        "2025-03-04 12:00:09.000 UTC [7] LOG:  checkpoint complete: wrote 1 buffers (1.0%); ";
    EXPECT_THAT(phase_times(start + "write=5.000 s, sync=3.1>"), ElementsAre(0, 5, 9));
    EXPECT_THAT(
        phase_times(start + "write=5.000 s, sync=3.000 s, tot\n2025-03-04 12:00:10,123 INFO: lag=0.5 s"),
        ElementsAre(0, 5, 8, 9));
    EXPECT_THAT(phase_times(start + "0 WAL fi..."), ElementsAre(0, 9));
}

TEST(Refusal, SaysWhatTheFileIs) {
    const std::pair<const char*, const char*> cases[] = {
        {"avg-cpu:  %user   %nice\n           1.00    0.00\n", "iostat"},
        {"2025-03-04 12:00:00,123 INFO: no action. I am the leader\n", "the log of an unknown program"},
        {"{\"level\":\"info\",\"msg\":\"hello\"}\n", "JSON"},
        {"{\n  \"fio version\" : \"fio-3.1\",\n  \"jobs\" : [\n", "cut short"},
    };
    for (const auto& [text, what] : cases) {
        const auto logs = parse_log(text, "input");
        ASSERT_FALSE(logs) << text;
        EXPECT_THAT(logs.error().message, HasSubstr(what));
        EXPECT_THAT(logs.error().message + logs.error().remedy, testing::Not(HasSubstr("PostgreSQL")));
    }
}

}  // namespace
}  // namespace wbt
