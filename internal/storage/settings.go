package storage

import (
	"errors"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

// Check returns what is wrong with a configuration's HDFS and S3 settings. It
// connects to nothing, and does not look for credentials.
func Check(config *conf.Config) error {
	r := config.Reader()
	readHDFSSettings(r)
	errs := []error{}
	if home := defaultFS(r); home.Scheme == "hdfs" {
		_, err := findNameNodes(r, home.Host)
		errs = append(errs, err)
	}
	buckets := []string{""}
	for _, p := range config.All() {
		if rest, ok := strings.CutPrefix(p.Key, s3BucketPrefix); ok {
			// A bucket's name may hold dots, so each one may be its end.
			for i, c := range rest {
				if c == '.' {
					buckets = append(buckets, rest[:i])
				}
			}
		}
	}
	for _, bucket := range buckets {
		_, err := readS3Settings(r, bucket)
		errs = append(errs, err)
	}
	return errors.Join(append(errs, r.Err())...)
}

// readTimeout takes zero as Hadoop does, for no limit.
func readTimeout(r *conf.Reader, key string, def time.Duration) time.Duration {
	if d := r.Millis(key, def); d > 0 {
		return d
	}
	return 100 * 365 * 24 * time.Hour
}
