"""Incidents and harmless controls on real servers, and what each piece of advice does for their clients."""

from . import driver, etcd, general, mongodb, mysql, postgres, redis, rocksdb, sqlite
from .stage import CASES

__all__ = ["CASES", "driver", "etcd", "general", "mongodb", "mysql", "postgres", "redis", "rocksdb", "sqlite"]
