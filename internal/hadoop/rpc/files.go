package rpc

import "github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"

const (
	bobbinUpload   = "bobbin.v1.UploadProtocol"
	bobbinDownload = "bobbin.v1.DownloadProtocol"
)

// How a client leaves an application's files with the manager, on the client port.
var (
	GetUploadTerms = method[bobbinpb.GetUploadTermsRequest, bobbinpb.GetUploadTermsResponse](bobbinUpload, "getUploadTerms")
	BeginUpload    = method[bobbinpb.BeginUploadRequest, bobbinpb.UploadResponse](bobbinUpload, "beginUpload")
	WriteChunk     = method[bobbinpb.WriteChunkRequest, bobbinpb.UploadResponse](bobbinUpload, "writeChunk")
	CancelUpload   = method[bobbinpb.CancelUploadRequest, bobbinpb.UploadResponse](bobbinUpload, "cancelUpload")
)

// ReadChunk is how a node fetches them, on the tracker port.
var ReadChunk = method[bobbinpb.ReadChunkRequest, bobbinpb.ReadChunkResponse](bobbinDownload, "readChunk")
