package gate

import (
	"path"
	"slices"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox/internal/wire"
	"golang.org/x/sys/unix"
)

// throwawayAreas lists the folders of the workspace in which a read-only command's writes land in a layer.
func throwawayAreas(tier *wire.Tier, root int) (areas []area) {
	for _, dir := range tier.Throwaway {
		// The descriptor stays open, so that no other mount can get this one's number.
		fd, err := openIn(root, path.Dir(dir), unix.O_DIRECTORY)
		if err != nil {
			continue
		}
		var st unix.Statx_t
		var fs unix.Statfs_t
		if unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_MNT_ID, &st) != nil || st.Attributes&unix.STATX_ATTR_MOUNT_ROOT == 0 ||
			unix.Fstatfs(fd, &fs) != nil || fs.Type != unix.OVERLAYFS_SUPER_MAGIC {
			unix.Close(fd)
			continue
		}
		if slices.ContainsFunc(areas, func(a area) bool { return a.layer == st.Mnt_id }) {
			unix.Close(fd)
		}
		areas = append(areas, area{root: dir, own: true, layer: st.Mnt_id})
	}
	return areas
}

// missesLayer reports whether a node in a throwaway area must be treated as the workspace's. The layer goes
// when a writer or the user replaces the folder under it, and it must give no way to a hidden file.
func (a *Actor) missesLayer(in *area, n *node) bool {
	if in == nil || in.layer == 0 || n == nil {
		return false
	}
	fd := n.fd
	if !n.exists() {
		fd = n.dir
	}
	var st unix.Statx_t
	if unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_MNT_ID, &st) != nil || st.Mnt_id != in.layer {
		return true
	}
	return slices.ContainsFunc(a.Secrets(), func(secret string) bool { return policy.Within(secret, in.root) || policy.Within(in.root, secret) })
}

const readOnlyReason = "this command is read-only"
