package wire

import (
	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// EncodeLogPage encodes a node's listing of logs.
func EncodeLogPage(p protocol.LogPage) *bobbinpb.ListLogsResponse {
	return &bobbinpb.ListLogsResponse{
		More: &p.More, Started: new(int32(p.Started)), Live: new(int32(p.Live)), Expired: &p.Expired,
		Containers: Each(p.Containers, func(c protocol.ContainerLogs) *bobbinpb.ContainerLogs {
			return &bobbinpb.ContainerLogs{ContainerId: EncodeContainer(c.Container), Ended: &c.Ended, LostFiles: &c.LostFiles, Files: Each(c.Files, encodeLogFile)}
		}),
	}
}

// DecodeLogPage is the inverse of [EncodeLogPage].
func DecodeLogPage(m *bobbinpb.ListLogsResponse) protocol.LogPage {
	return protocol.LogPage{
		More: m.GetMore(), Started: int(m.GetStarted()), Live: int(m.GetLive()), Expired: m.GetExpired(),
		Containers: Each(m.GetContainers(), func(c *bobbinpb.ContainerLogs) protocol.ContainerLogs {
			return protocol.ContainerLogs{
				Container: DecodeContainer(c.GetContainerId()), Ended: c.GetEnded(), LostFiles: c.GetLostFiles(), Files: Each(c.GetFiles(), decodeLogFile),
			}
		}),
	}
}

func encodeLogFile(f protocol.LogFile) *bobbinpb.LogFile {
	return &bobbinpb.LogFile{Name: &f.Name, SizeBytes: &f.SizeBytes, DroppedBytes: &f.DroppedBytes, ModifiedMs: new(Millis(f.Modified))}
}

func decodeLogFile(m *bobbinpb.LogFile) protocol.LogFile {
	return protocol.LogFile{Name: m.GetName(), SizeBytes: m.GetSizeBytes(), DroppedBytes: m.GetDroppedBytes(), Modified: Time(m.GetModifiedMs())}
}

// EncodeLogCursor encodes a place in a log file.
func EncodeLogCursor(c protocol.LogCursor) *bobbinpb.LogCursor {
	return &bobbinpb.LogCursor{Name: &c.Name, Offset: &c.Offset}
}

// DecodeLogCursor is the inverse of [EncodeLogCursor].
func DecodeLogCursor(m *bobbinpb.LogCursor) protocol.LogCursor {
	return protocol.LogCursor{Name: m.GetName(), Offset: m.GetOffset()}
}

// EncodeLogChunk encodes a piece of a log file.
func EncodeLogChunk(c protocol.LogChunk) *bobbinpb.LogChunk {
	return &bobbinpb.LogChunk{Offset: &c.Offset, Data: c.Data}
}

// DecodeLogChunk is the inverse of [EncodeLogChunk].
func DecodeLogChunk(m *bobbinpb.LogChunk) protocol.LogChunk {
	return protocol.LogChunk{Offset: m.GetOffset(), Data: m.GetData()}
}
