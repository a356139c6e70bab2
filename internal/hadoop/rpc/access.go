package rpc

import "github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"

const (
	bobbinTokens    = "bobbin.v1.TokenProtocol"
	bobbinAuthority = "bobbin.v1.AuthorityProtocol"
)

// What `bobbin token` asks of the manager, on the client port.
var (
	CreateToken  = method[bobbinpb.CreateTokenRequest, bobbinpb.CreateTokenResponse](bobbinTokens, "createToken")
	ListTokens   = method[bobbinpb.TokenChoice, bobbinpb.TokenList](bobbinTokens, "listTokens")
	RevokeTokens = method[bobbinpb.TokenChoice, bobbinpb.TokenList](bobbinTokens, "revokeTokens")
)

// What another daemon asks of the manager about its own callers, on the tracker port.
var (
	GetPassword = method[bobbinpb.GetPasswordRequest, bobbinpb.GetPasswordResponse](bobbinAuthority, "getPassword")
	Judge       = method[bobbinpb.JudgeRequest, bobbinpb.JudgeResponse](bobbinAuthority, "judge")
	GetKeys     = method[bobbinpb.GetKeysRequest, bobbinpb.GetKeysResponse](bobbinAuthority, "getKeys")
)
