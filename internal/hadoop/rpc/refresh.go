package rpc

import "github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"

// What an operator asks of the manager about users and the sizes of nodes, on the admin port.
var (
	RefreshAdminAcls                    = method[yarnpb.RefreshAdminAclsRequest, yarnpb.RefreshAdminAclsResponse](admin, "refreshAdminAcls")
	RefreshServiceAcls                  = method[yarnpb.RefreshServiceAclsRequest, yarnpb.RefreshServiceAclsResponse](admin, "refreshServiceAcls")
	RefreshSuperUserGroupsConfiguration = method[yarnpb.RefreshSuperUserGroupsConfigurationRequest, yarnpb.RefreshSuperUserGroupsConfigurationResponse](admin, "refreshSuperUserGroupsConfiguration")
	RefreshUserToGroupsMappings         = method[yarnpb.RefreshUserToGroupsMappingsRequest, yarnpb.RefreshUserToGroupsMappingsResponse](admin, "refreshUserToGroupsMappings")
	GetGroupsForUser                    = method[yarnpb.GetGroupsForUserRequest, yarnpb.GetGroupsForUserResponse](admin, "getGroupsForUser")
	UpdateNodeResource                  = method[yarnpb.UpdateNodeResourceRequest, yarnpb.UpdateNodeResourceResponse](admin, "updateNodeResource")
	RefreshNodesResources               = method[yarnpb.RefreshNodesResourcesRequest, yarnpb.RefreshNodesResourcesResponse](admin, "refreshNodesResources")
)
