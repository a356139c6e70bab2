package depot

import (
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/parcel"
)

const (
	userKey    = "bobbin.files.max-user-mb"
	clusterKey = "bobbin.files.max-cluster-mb"
)

// Settings bound what a depot holds.
type Settings struct {
	AppBytes, UserBytes, ClusterBytes int64
	SharedDisk                        bool // clients are told to upload nothing
}

// ReadSettings reads a depot's keys.
func ReadSettings(r *conf.Reader) Settings {
	// Every manager stores all of it, and copies it into each snapshot.
	const maxMB = 64 << 10
	return Settings{
		AppBytes:     r.Int(parcel.MaxSizeKey, 128, 1, maxMB) << 20,
		UserBytes:    r.Int(userKey, 1024, 1, maxMB) << 20,
		ClusterBytes: r.Int(clusterKey, 2048, 1, maxMB) << 20,
		SharedDisk:   r.Bool(parcel.SharedDiskKey, false),
	}
}
