// Package shuffle holds the formats by which a reducer gets its part of a map's
// output from the node that ran the map, all Hadoop's, and a client for them.
//
// A job's master hands each node a secret, as [ServiceData] in a container's launch,
// and learns the node's [Port] from the answer. A map leaves two files in its
// [OutputDir]: every partition, one after the other, and an index of them. What is
// inside a partition is the job's own business.
package shuffle

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"path/filepath"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/writable"
)

// Service is the name of the node's auxiliary service.
const Service = "mapreduce_shuffle"

// The files in an [OutputDir].
const (
	DataFile  = "file.out"
	IndexFile = "file.out.index"
)

// OutputDir returns where a map's attempt leaves its output. The local folder is
// any of those in the container's LOCAL_DIRS.
func OutputDir(localDir, attempt string) string {
	return filepath.Join(localDir, "output", attempt)
}

// ServiceData returns what gives a node a job's secret: a Hadoop job token.
func ServiceData(job JobID, secret []byte) []byte {
	identifier := appendField(nil, job.String())
	data := appendField(nil, identifier)
	data = appendField(data, secret)
	data = appendField(data, "mapreduce.job")
	return appendField(data, job.String())
}

// Secret is the inverse of [ServiceData]. The token's claim to belong to some job
// is ignored: a secret is for the application whose container brought it.
func Secret(serviceData []byte) ([]byte, error) {
	_, rest := cutField(serviceData)
	secret, _ := cutField(rest)
	if len(secret) == 0 {
		return nil, errors.New("the service data is not a job token with a password")
	}
	return secret, nil
}

// Metadata returns what tells a master the port on which a node serves.
func Metadata(port uint16) []byte {
	return binary.BigEndian.AppendUint32(nil, uint32(port))
}

// Port is the inverse of [Metadata].
func Port(metadata []byte) (int, error) {
	if len(metadata) == 4 {
		if port := binary.BigEndian.Uint32(metadata); port > 0 && port <= math.MaxUint16 {
			return int(port), nil
		}
	}
	return 0, fmt.Errorf("the node names no port for %s: add it to yarn.nodemanager.aux-services there", Service)
}

func appendField[T string | []byte](b []byte, field T) []byte {
	return append(writable.AppendVInt(b, int64(len(field))), field...)
}

// cutField returns nothing if b does not start with a whole field.
func cutField(b []byte) (field, rest []byte) {
	size, n := writable.VInt(b)
	if n == 0 || size < 0 || size > int64(len(b)-n) {
		return nil, nil
	}
	return b[n:][:size], b[n:][size:]
}
