// How PostgreSQL words its checkpoint messages under each lc_messages. The figures and the reasons are never
// translated.
#pragma once

#include <array>
#include <string_view>

namespace wbt::postgres {

constexpr auto log_severities = std::to_array<std::string_view>(
    {"LOG", "СООБЩЕНИЕ", "ОТМЕТКА", "LOGG", "ЗАПИСУВАННЯ", "로그", "日志", "ჟურნალი"});

constexpr auto starting_phrases = std::to_array<std::string_view>({
    "checkpoint starting",         "restartpoint starting",       "checkpoint beginnt",
    "restart-punkt beginnt",       "empezando checkpoint",        "empezando restartpoint",
    "début du checkpoint",         "début du restartpoint",       "inizio checkpoint",
    "inizio del punto di riavvio", "チェックポイント開始",        "リスタートポイント開始",
    "საკონტროლო წერტილი იწყება",   "გადატვირთვის წერტილი დაიწყო", "체크포인트 시작",
    "restartpoint 시작",           "начата контрольная точка",    "начата точка перезапуска",
    "checkpoint startar",          "restartpoint startar",        "початок контрольної точки",
    "початок точки перезапуску",
});

constexpr auto completion_phrases = std::to_array<std::string_view>({
    "checkpoint complete",
    "restartpoint complete",
    "checkpoint komplett",
    "restart-punkt komplett",
    "checkpoint completado",
    "restartpoint completado",
    "checkpoint terminé",
    "restartpoint terminé",
    "checkpoint completato",
    "punto di riavvio completato",
    "チェックポイント完了",
    "リスタートポイント完了",
    "체크포인트 작업완료",
    "restartpoint 작업완료",
    "контрольная точка завершена",
    "точка перезапуска завершена",
    "checkpoint klar",
    "restartpoint klar",
    "контрольна точка завершена",
    "точка перезапуску завершена",
});

constexpr auto too_frequent_phrases = std::to_array<std::string_view>({
    "checkpoints are occurring too frequently",
    "checkpoints passieren zu oft",
    "los puntos de control están ocurriendo con demasiada frecuencia",
    "les points de vérification (checkpoints) arrivent trop fréquemment",
    "i checkpoint stanno avvenendo troppo frequentemente",
    "チェックポイントの発生周期が短すぎます",
    "საკონტროლო წერტილები მეტისმეტად ხშირად ხდება",
    "체크포인트가 너무 자주 발생함",
    "контрольные точки происходят слишком часто",
    "checkpoint:s sker för ofta",
    "контрольні точки відбуваються занадто часто",
    "检查点事件发生过于频繁",
});

}  // namespace wbt::postgres
