package storage

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

const (
	s3Prefix       = "fs.s3a."
	s3BucketPrefix = s3Prefix + "bucket."
)

// credentialSource is a place where S3 credentials are looked for.
type credentialSource uint8

const (
	fromConfiguration credentialSource = iota + 1
	fromEnvironment
	anonymously
	fromCloud // the machine's or the pod's role, through a metadata service
)

// credentialSourceOf knows the Java classes that fs.s3a.aws.credentials.provider may name.
func credentialSourceOf(class string) credentialSource {
	switch strings.TrimPrefix(path.Ext("."+class), ".") {
	case "SimpleAWSCredentialsProvider", "TemporaryAWSCredentialsProvider":
		return fromConfiguration
	case "EnvironmentVariableCredentialsProvider":
		return fromEnvironment
	case "AnonymousAWSCredentialsProvider", "AnonymousCredentialsProvider":
		return anonymously
	case "IAMInstanceCredentialsProvider", "InstanceProfileCredentialsProvider", "ContainerCredentialsProvider",
		"EC2ContainerCredentialsProviderWrapper", "WebIdentityTokenCredentialsProvider", "WebIdentityTokenFileCredentialsProvider":
		return fromCloud
	}
	return 0
}

type s3Settings struct {
	endpoint, region string // the endpoint is a host, perhaps with a port
	secure           bool
	lookup           minio.BucketLookupType
	blockBytes       int64
	attempts         int
	refusal          error // why nothing may be written, or nil

	connectTimeout, idleTimeout time.Duration

	sources []credentialSource // in order
	keys    credentials.Value  // from the configuration
}

// readS3Settings prefers fs.s3a.bucket.BUCKET.NAME to fs.s3a.NAME. Faults of
// values that may be shown go to r.
func readS3Settings(r *conf.Reader, bucket string) (s3Settings, error) {
	key := func(name string) string {
		if own := s3BucketPrefix + bucket + "." + name; r.Has(own) {
			return own
		}
		return s3Prefix + name
	}
	s := s3Settings{
		region:         r.String(key("endpoint.region"), ""),
		secure:         r.Bool(key("connection.ssl.enabled"), true),
		blockBytes:     r.Bytes(key("block.size"), 32<<20),
		attempts:       1 + int(r.Int(key("retry.limit"), 7, 0, 1000)),
		connectTimeout: readTimeout(r, key("connection.establish.timeout"), 30*time.Second),
		idleTimeout:    readTimeout(r, key("connection.timeout"), 200*time.Second),
		keys: credentials.Value{
			AccessKeyID:     r.String(key("access.key"), ""),
			SecretAccessKey: r.String(key("secret.key"), ""),
			SessionToken:    r.String(key("session.token"), ""),
		},
	}
	providerKey := key("aws.credentials.provider")
	for _, class := range r.Strings(providerKey, "SimpleAWSCredentialsProvider", "EnvironmentVariableCredentialsProvider") {
		if source := credentialSourceOf(class); source != 0 {
			s.sources = append(s.sources, source)
		} else {
			r.Warn(providerKey, "Bobbin passes over %s: it has the Simple, Temporary, EnvironmentVariable, Anonymous and IAMInstance providers", conf.Printable(class))
		}
	}
	// Data must not be written with less protection than was asked for.
	for _, name := range []string{"encryption.algorithm", "server-side-encryption-algorithm"} {
		if r.String(key(name), "") != "" {
			r.Warn(key(name), "Bobbin's own jobs cannot encrypt this way, and refuse to write: set the bucket's default encryption instead")
			s.refusal = fmt.Errorf("%s is set, and Bobbin cannot encrypt this way: unset it, and set the bucket's default encryption instead", key(name))
		}
	}

	endpoint := r.String(key("endpoint"), "s3.amazonaws.com")
	if !strings.Contains(endpoint, "://") {
		endpoint = "//" + endpoint
	}
	at, err := url.Parse(endpoint)
	if err != nil || at.Host == "" || at.User != nil || strings.Trim(at.Path, "/") != "" || at.RawQuery != "" ||
		at.Scheme != "" && at.Scheme != "http" && at.Scheme != "https" {
		// Its value is not shown, since it may hold a password.
		return s, fmt.Errorf("%s must be a host with an optional scheme and port, and nothing else, as in https://s3.example.com:9000", key("endpoint"))
	}
	s.endpoint, s.secure = at.Host, at.Scheme == "https" || at.Scheme == "" && s.secure
	switch host := at.Hostname(); {
	case r.Bool(key("path.style.access"), false) || host == "localhost" || net.ParseIP(host) != nil:
		s.lookup = minio.BucketLookupPath
	case !strings.Contains(bucket, "."): // no certificate covers a name with dots
		s.lookup = minio.BucketLookupDNS
	}
	return s, nil
}

// credentials returns those of the first source that has any. Nothing but
// fromCloud, which is never a default, asks anything of the network.
func (s s3Settings) credentials() (*credentials.Credentials, error) {
	for _, source := range s.sources {
		keys := s.keys
		switch source {
		case fromCloud:
			return credentials.NewIAM(""), nil
		case anonymously:
			return credentials.NewStatic("", "", "", credentials.SignatureAnonymous), nil
		case fromEnvironment:
			keys = credentials.Value{
				AccessKeyID:     conf.Trim(cmp.Or(os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_ACCESS_KEY"))),
				SecretAccessKey: conf.Trim(cmp.Or(os.Getenv("AWS_SECRET_ACCESS_KEY"), os.Getenv("AWS_SECRET_KEY"))),
				SessionToken:    conf.Trim(os.Getenv("AWS_SESSION_TOKEN")),
			}
		case fromConfiguration:
		}
		if keys.AccessKeyID != "" && keys.SecretAccessKey != "" {
			return credentials.NewStaticV4(keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken), nil
		}
	}
	return nil, errors.New("there are no S3 credentials: set fs.s3a.access.key and fs.s3a.secret.key, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; " +
		"or, in fs.s3a.aws.credentials.provider, name IAMInstanceCredentialsProvider for the machine's role or AnonymousAWSCredentialsProvider for a public bucket")
}
