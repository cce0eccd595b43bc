"""Follows a secret from where it is read to where it goes.

Reading one always raises a finding. An exemption drops that if the secret is never exposed.
"""
