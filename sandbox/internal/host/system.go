package host

import (
	"io/fs"
	"path/filepath"
	"slices"
)

var systemFolders = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/proc", "/sys",
	"/nix/store", "/gnu/store", "/snap", "/var/lib/dpkg", "/var/lib/rpm", "/var/lib/ca-certificates",
	"/var/cache/fontconfig",
}

// systemLinks often point out of the system folders, into /run for one.
var systemLinks = []string{"/etc/resolv.conf", "/etc/hosts", "/etc/localtime", "/etc/machine-id", "/etc/ssl/certs"}

// systemSecrets stay closed whatever their modes say.
var systemSecrets = []string{
	"/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/security/opasswd", "/etc/krb5.keytab",
	"/etc/ssl/private", "/etc/pki/tls/private", "/etc/letsencrypt", "/etc/wireguard", "/etc/kubernetes",
	"/etc/rancher", "/etc/docker", "/etc/secrets", "/etc/environment", "/etc/apt/auth.conf",
	"/etc/apt/auth.conf.d", "/etc/NetworkManager/system-connections", "/etc/mysql/debian.cnf",
}

// systemSettings are closed only when they hold a credential.
var systemSettings = []string{"/etc/pip.conf", "/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc"}

// certificateVariables name files or lists of folders that hold trusted roots.
var certificateVariables = []string{
	"SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS",
	"GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "PIP_CERT", "CARGO_HTTP_CAINFO", "NIX_SSL_CERT_FILE",
	"AWS_CA_BUNDLE", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
}

func isSystemFolder(real string) bool {
	return slices.Contains(systemFolders, real) || real == "/usr/bin" || real == "/usr/sbin"
}

func (f *finder) openSystem() {
	for _, dir := range systemFolders {
		if real := f.resolve(dir); real != "" && !f.readable(real) {
			f.Read = append(f.Read, real)
		}
	}
	for _, path := range systemLinks {
		f.open(path)
	}
	for _, path := range systemSecrets {
		f.shut(path)
	}
	for _, path := range systemSettings {
		if holdsCredential(readFile(path)) {
			f.shut(path)
		}
	}
	f.shutRestricted("/etc")
	f.shutRestricted("/etc/ssh")
}

// shutRestricted closes what a folder keeps from ordinary users. Root owns
// those files, so it could read them with no capability.
func (f *finder) shutRestricted(dir string) {
	for _, entry := range entries(dir) {
		if entry.Type() == fs.ModeSymlink {
			continue
		}
		if info, err := entry.Info(); err == nil && info.Mode()&0o004 == 0 {
			f.shut(filepath.Join(dir, entry.Name()))
		}
	}
}

func (f *finder) openCertificates() {
	for _, name := range certificateVariables {
		for _, path := range filepath.SplitList(f.env[name]) {
			f.openWhole(path)
		}
	}
}
