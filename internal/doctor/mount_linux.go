package doctor

import "golang.org/x/sys/unix"

// The numbers of the cluster file systems that are not part of the kernel.
const lustre, gpfs, beegfs = 0x0bd00bd0, 0x47504653, 0x19830326

func mountOf(path string) (m mount) {
	var stat unix.Statfs_t
	if unix.Statfs(path, &stat) != nil {
		return m
	}
	m.noExec = stat.Flags&unix.ST_NOEXEC != 0
	switch uint32(stat.Type) {
	case unix.TMPFS_MAGIC, unix.RAMFS_MAGIC:
		m.inMemory = true
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC, unix.V9FS_MAGIC, lustre, gpfs, beegfs:
		m.shared = true
	}
	return m
}
