"""Hiding secrets in the daemon's own messages. An exception's text may quote a command."""

import logging

from approvald.base.masking import mask


class MaskingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return "\n".join(map(mask, super().format(record).split("\n")))
