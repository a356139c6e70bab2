package storage

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

// configOf takes words of the form key=value.
func configOf(words string) *conf.Config {
	config := conf.New()
	for word := range strings.FieldsSeq(words) {
		key, value, _ := strings.Cut(word, "=")
		config.Set(key, value)
	}
	return config
}

func TestFindNameNodes(t *testing.T) {
	const pair = `dfs.nameservices=ha,solo dfs.ha.namenodes.ha=x,y dfs.namenode.rpc-address.solo=c:3
		dfs.namenode.rpc-address.ha.x=a:1 dfs.namenode.rpc-address.ha.y=b dfs.namenode.http-address.ha.y=0.0.0.0:20`
	for _, test := range []struct{ config, authority, want string }{
		{"", "a", "[{a:8020 http://a:9870}]"},
		{"", "[::1]", "[{[::1]:8020 http://[::1]:9870}]"},
		{"dfs.namenode.http-address=0.0.0.0:50070", "a:1", "[{a:1 http://a:50070}]"},
		{"dfs.namenode.http-address=a:0", "a:1", "[{a:1 }]"},
		{"dfs.http.policy=HTTPS_ONLY", "a:1", "[{a:1 https://a:9871}]"},
		{pair, "ha", "[{a:1 http://a:9870} {b:8020 http://b:20}]"},
		{pair, "solo", "[{c:3 http://c:9870}]"},
		{pair, "b", "[{b:8020 http://b:20}]"},
	} {
		if got, err := findNameNodes(configOf(test.config).Reader(), test.authority); fmt.Sprint(got) != test.want {
			t.Errorf("%s with %s: got %v, %v; want %s", test.authority, test.config, got, err, test.want)
		}
	}
}

func TestHDFSSettings(t *testing.T) {
	for config, want := range map[string]struct {
		blockBytes int64
		umask      fs.FileMode
	}{
		"": {128 << 20, 0o022},
		"dfs.blocksize=64K fs.permissions.umask-mode=077":             {64 << 10, 0o077},
		"dfs.block.size=1024 fs.permissions.umask-mode=u=rwx,g=rx,o=": {1024, 0o027},
	} {
		if got := readHDFSSettings(configOf(config).Reader()); got.blockBytes != want.blockBytes || got.umask != want.umask {
			t.Errorf("%s: got %+v, want %+v", config, got, want)
		}
	}
}

func TestS3Endpoints(t *testing.T) {
	for config, want := range map[string]struct {
		endpoint string
		secure   bool
		lookup   minio.BucketLookupType
	}{
		"":                              {"s3.amazonaws.com", true, minio.BucketLookupDNS},
		"fs.s3a.endpoint=http://a:1/":   {"a:1", false, minio.BucketLookupDNS},
		"fs.s3a.endpoint=127.0.0.1:900": {"127.0.0.1:900", true, minio.BucketLookupPath},
		"fs.s3a.endpoint=a fs.s3a.connection.ssl.enabled=false fs.s3a.path.style.access=true": {"a", false, minio.BucketLookupPath},
		"fs.s3a.endpoint=a fs.s3a.bucket.mine.endpoint=b fs.s3a.bucket.other.endpoint=c":      {"b", true, minio.BucketLookupDNS},
	} {
		got, err := readS3Settings(configOf(config).Reader(), "mine")
		if err != nil || got.endpoint != want.endpoint || got.secure != want.secure || got.lookup != want.lookup {
			t.Errorf("%s: got %+v, %v; want %+v", config, got, err, want)
		}
	}
}

func TestS3Credentials(t *testing.T) {
	const keys, provider = "fs.s3a.access.key=site fs.s3a.secret.key=s ", "fs.s3a.aws.credentials.provider="
	for _, name := range []string{"AWS_ACCESS_KEY", "AWS_SECRET_KEY", "AWS_SESSION_TOKEN"} {
		t.Setenv(name, "")
	}
	t.Setenv("AWS_SECRET_ACCESS_KEY", "s")
	for _, test := range []struct{ config, environment, want string }{
		{keys, "env", "site"},
		{keys + "fs.s3a.bucket.mine.access.key=own", "env", "own"},
		{"", "env", "env"},
		{keys + provider + "a.Unknown,com.amazonaws.auth.EnvironmentVariableCredentialsProvider", "env", "env"},
		{keys + provider + "org.apache.hadoop.fs.s3a.AnonymousAWSCredentialsProvider", "env", ""},
		{"", "", "none"},
		{provider + "com.amazonaws.auth.DefaultAWSCredentialsProviderChain", "", "none"},
	} {
		t.Setenv("AWS_ACCESS_KEY_ID", test.environment)
		settings, _ := readS3Settings(configOf(test.config).Reader(), "mine")
		if slices.Contains(settings.sources, fromCloud) {
			t.Fatalf("%s would ask a metadata service", test.config)
		}
		got := "none"
		if source, err := settings.credentials(); err == nil {
			value, _ := source.GetWithContext(nil)
			got = value.AccessKeyID
		}
		if got != test.want {
			t.Errorf("%s: got the key %q, want %q", test.config, got, test.want)
		}
	}
}

func TestCheck(t *testing.T) {
	for config, want := range map[string]string{
		"dfs.blocksize=128MB":                             "as in 128m",
		"dfs.blocksize=9999999p":                          "as in 128m",
		"dfs.blocksize=1000":                              "multiple of 512",
		"dfs.replication=0":                               "dfs.replication",
		"fs.permissions.umask-mode=888":                   "in octal",
		"fs.defaultFS=hdfs://ha dfs.ha.namenodes.ha=x":    "set dfs.namenode.rpc-address.ha.x",
		"fs.s3a.endpoint=https://key:hush@a":              "fs.s3a.endpoint must be",
		"fs.s3a.bucket.my.data.endpoint=https://a/bucket": "fs.s3a.bucket.my.data.endpoint must be",
	} {
		if err := Check(configOf(config)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got %v, want %q", config, err, want)
		}
	}
	if err := Check(conf.New()); err != nil {
		t.Error(err)
	}
}
