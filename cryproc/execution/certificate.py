"""The certificate that admits a process to one run's cluster, and to no other."""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from distributed import Security

FILE_NAME = "run.pem"


def write_certificate(folder: Path) -> Path:
    """Make a key and a self-signed certificate, in one PEM file that only its owner can read."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "cryproc")])
    now = datetime.now(UTC)
    certificate = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - timedelta(days=1),  # Dask's own start now, which shuts out a node whose clock is slow.
        not_valid_after=now + timedelta(days=3650),  # The Compose deployment keeps its one.
    ).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    path = folder / FILE_NAME
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
        file.write(certificate.public_bytes(pem))
    return path


def security(certificate: Path) -> "Security":
    """Mutual TLS in which every party presents this certificate and trusts no other."""
    from distributed import Security

    roles = ("client", "scheduler", "worker")
    files = {f"tls_{role}_{part}": str(certificate) for role in roles for part in ("cert", "key")}
    return Security(require_encryption=True, tls_ca_file=str(certificate), **files)
