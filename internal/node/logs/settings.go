package logs

import (
	"math"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/tfile"
	"github.com/bobbin-cluster/bobbin/internal/logarchive"
)

const (
	monitorPrefix = "yarn.nodemanager.container-log-monitor."
	uploadPrefix  = "yarn.nodemanager.log-aggregation."

	minCapBytes = 1 << 20
	forever     = time.Duration(math.MaxInt64)
)

// Settings say how much of the logs is kept, for how long, and where else.
type Settings struct {
	CapBytes       int64         // for each container; 0 for none
	Interval       time.Duration // between looks at a running container's
	BudgetBytes    int64         // for the node
	Retain         time.Duration // after an application's end
	ReaderPatience time.Duration // after which a silent attached reader counts as gone

	Archive ArchiveSettings
}

// ArchiveSettings are the node's side of log aggregation.
type ArchiveSettings struct {
	logarchive.Settings
	Compression   tfile.Compression
	Roll          time.Duration // between uploads of a running application's logs
	MaxParts      int
	RemoveLocal   bool // once they are uploaded
	Retain        time.Duration
	SweepInterval time.Duration
}

// ReadSettings reads Hadoop's keys, and Bobbin's two.
func ReadSettings(r *conf.Reader) Settings {
	s := Settings{
		CapBytes:       min(readCap(r, "dir-size-limit-bytes", 1e9), readCap(r, "total-size-limit-bytes", 1e10)),
		Interval:       r.Interval(monitorPrefix+"interval-ms", time.Second),
		BudgetBytes:    r.Bytes("bobbin.nodemanager.log.total-size-limit-bytes", 10<<30),
		Retain:         orForever(r.Seconds("yarn.nodemanager.log.retain-seconds", 7*24*time.Hour)),
		ReaderPatience: orForever(r.Seconds("bobbin.nodemanager.log.reader-patience-seconds", 24*time.Hour)),
		Archive:        readArchiveSettings(r),
	}
	if !r.Bool(monitorPrefix+"enable", true) {
		s.CapBytes = 0
	}
	return s
}

func readCap(r *conf.Reader, name string, def int64) int64 {
	limit := r.Bytes(monitorPrefix+name, def)
	if limit < minCapBytes {
		r.Fail(monitorPrefix+name, "the least is 1m, or %d", minCapBytes)
	}
	return limit
}

func orForever(d time.Duration) time.Duration {
	if d < 0 {
		return forever
	}
	return d
}

func readArchiveSettings(r *conf.Reader) ArchiveSettings {
	const compressionKey, rollKey = uploadPrefix + "compression-type", uploadPrefix + "roll-monitoring-interval-seconds"
	s := ArchiveSettings{
		Settings:      logarchive.ReadSettings(r),
		Compression:   tfile.Compression(r.String(compressionKey, string(tfile.None))),
		Roll:          r.Seconds(rollKey, -1),
		MaxParts:      int(r.Int(uploadPrefix+"num-log-files-per-app", 30, 1, math.MaxInt32)),
		RemoveLocal:   r.Bool("yarn.log-aggregation.enable-local-cleanup", false),
		Retain:        orForever(r.Seconds("yarn.log-aggregation.retain-seconds", -1)),
		SweepInterval: r.Seconds("yarn.log-aggregation.retain-check-interval-seconds", -1),
	}
	if s.Compression != tfile.None && s.Compression != tfile.Zlib {
		r.Warn(compressionKey, "Bobbin writes only none and gz, and will use gz")
		s.Compression = tfile.Zlib
	}
	switch least := r.Seconds(rollKey+".min", time.Hour); {
	case s.Roll <= 0:
		s.Roll = forever
	case s.Roll < least:
		r.Warn(rollKey, "it is raised to %v, as in Hadoop: lower %s.min too", least, rollKey)
		s.Roll = least
	}
	if s.SweepInterval <= 0 {
		s.SweepInterval = max(s.Retain/10, time.Second)
	}
	return s
}
