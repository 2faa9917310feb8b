"""Whom to trust over https, and the certificate to show, as git's settings and variables say."""

import os
import ssl
from collections.abc import Mapping
from typing import Any, NoReturn

import urllib3

from leat_tui.errors import NoAccess, cause


def tls_options(http: Mapping[str, str]) -> dict[str, Any]:
    """For a urllib3 pool. `http` holds the `http.*` settings of the URL."""

    def path(variable: str, setting: str) -> str | None:
        return os.environ.get(variable) or os.path.expanduser(http.get(setting, "")) or None

    if http.get("pinnedpubkey"):
        raise NoAccess("git's http.pinnedPubkey is not supported: use http.sslCAInfo, or reach this bus by ssh")
    authorities = path("GIT_SSL_CAINFO", "sslcainfo"), path("GIT_SSL_CAPATH", "sslcapath")
    certificate, key = path("GIT_SSL_CERT", "sslcert"), path("GIT_SSL_KEY", "sslkey")
    is_off = http.get("sslverify", "true").lower() in ("false", "no", "off", "0", "")
    if is_off or "GIT_SSL_NO_VERIFY" in os.environ:
        # The user asked for this, and the warning would be printed over the screen.
        urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        context = urllib3.util.create_urllib3_context(cert_reqs=ssl.CERT_NONE)
    else:
        context = urllib3.util.create_urllib3_context()
        try:
            context.load_verify_locations(*authorities) if any(authorities) else context.load_default_certs()
        except OSError as error:
            raise NoAccess(
                f"can't read the authorities in {authorities[0] or authorities[1]}: {cause(error)}"
            ) from None
    if certificate:
        try:
            context.load_cert_chain(certificate, key, _refuse_to_ask)
        except OSError as error:
            raise NoAccess(
                f"can't use the client certificate {certificate}: {cause(error)}. It and its key must be PEM files"
            ) from None
    return {"ssl_context": context, "cert_reqs": context.verify_mode}


def _refuse_to_ask() -> NoReturn:
    """OpenSSL would prompt on the terminal."""
    raise NoAccess(
        "a client key with a passphrase is not supported: point http.sslKey at a copy made by "
        "`openssl pkey`, or reach this bus by ssh"
    )
