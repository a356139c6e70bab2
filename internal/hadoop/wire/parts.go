package wire

import (
	"math"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/field"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// These are the parts of the messages that package field writes and reads. Each
// does what the function that is named Encode or Decode for the same thing does.

// WriteAttempt writes the fields of an ApplicationAttemptId.
func WriteAttempt(w *field.Writer, a id.Attempt) {
	w.Nested(1, func() {
		w.Int(1, int64(a.App.Seq))
		w.Int(2, a.App.Cluster)
	})
	w.Int(2, int64(a.Seq))
}

// WriteContainer writes the fields of a ContainerId.
func WriteContainer(w *field.Writer, c *id.Container) {
	w.Nested(2, func() { WriteAttempt(w, c.Attempt) })
	w.Int(3, c.Seq)
}

func readContainer(r *field.Reader, message []byte) id.Container {
	attempt, seq := r.Pair(message, 2, 3)
	app, attemptSeq := r.Pair(attempt.Bytes, 1, 2)
	appSeq, cluster := r.Pair(app.Bytes, 1, 2)
	return id.Container{Attempt: id.Attempt{App: id.App{Cluster: cluster.Int, Seq: int32(appSeq.Int)}, Seq: int32(attemptSeq.Int)}, Seq: seq.Int}
}

// WriteNode writes the fields of a NodeId.
func WriteNode(w *field.Writer, n id.Node) {
	w.Text(1, n.Host)
	w.Int(2, int64(n.Port))
}

func readNode(r *field.Reader, message []byte) id.Node {
	host, port := r.Pair(message, 1, 2)
	return id.Node{Host: string(host.Bytes), Port: int32(port.Int)}
}

// WriteResource writes the fields of a Resource.
func (c Codec) WriteResource(w *field.Writer, v *resource.Vector) {
	w.Int(1, v[resource.Memory])
	w.Int(2, int64(int32(min(v[resource.VCores], math.MaxInt32))))
	for i := resource.VCores + 1; i < c.Types.Len(); i++ {
		w.Nested(3, func() {
			w.Text(1, c.Types.At(i).Name)
			w.Int(2, v[i])
			w.Text(3, c.Types.At(i).Unit)
			w.Int(4, int64(yarnpb.ResourceTypes_COUNTABLE))
		})
	}
}

func (c Codec) readResource(r *field.Reader, message []byte) resource.Vector {
	if c.Types.Len() > resource.VCores+1 {
		var m yarnpb.Resource
		r.Failed = r.Failed || proto.Unmarshal(message, &m) != nil
		return c.DecodeResource(&m)
	}
	memory, vcores := r.Pair(message, 1, 2)
	return resource.Of(memory.Int, int64(int32(vcores.Int)))
}
