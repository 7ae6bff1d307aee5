// SPDX-License-Identifier: GPL-2.0-or-later
/* A RoCE device on each NIC function. It has a state and GIDs and can be held open, but moves no data. */
#include <linux/module.h>
#include <net/addrconf.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_verbs.h>

#include "twin.h"

#define GIDS 16

struct twin_rdma {
	struct ib_device ib;
	struct net_device *netdev;
};

struct twin_context {
	struct ib_ucontext ib;
};

static int query_device(struct ib_device *ib, struct ib_device_attr *attr, struct ib_udata *user)
{
	attr->vendor_id = PCI_VENDOR_ID_MELLANOX;
	attr->vendor_part_id = TWIN_CONNECTX7;
	attr->sys_image_guid = ib->node_guid;
	return 0;
}

static int query_port(struct ib_device *ib, u32 port, struct ib_port_attr *attr)
{
	struct net_device *netdev = container_of(ib, struct twin_rdma, ib)->netdev;
	bool up = netif_carrier_ok(netdev);

	attr->state = up ? IB_PORT_ACTIVE : IB_PORT_DOWN;
	attr->phys_state = up ? IB_PORT_PHYS_STATE_LINK_UP : IB_PORT_PHYS_STATE_DISABLED;
	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = iboe_get_mtu(netdev->mtu);
	attr->active_width = IB_WIDTH_4X;
	attr->active_speed = IB_SPEED_HDR;
	attr->gid_tbl_len = GIDS;
	return 0;
}

static int get_port_immutable(struct ib_device *ib, u32 port, struct ib_port_immutable *fixed)
{
	fixed->core_cap_flags = RDMA_CORE_PORT_IBA_ROCE | RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
	fixed->gid_tbl_len = GIDS;
	fixed->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static enum rdma_link_layer get_link_layer(struct ib_device *ib, u32 port)
{
	return IB_LINK_LAYER_ETHERNET;
}

static int open_context(struct ib_ucontext *context, struct ib_udata *user)
{
	return 0;
}

static void close_context(struct ib_ucontext *context)
{
}

static const struct ib_device_ops rdma_ops = {
	.owner = THIS_MODULE,
	.uverbs_abi_ver = 1,
	.query_device = query_device,
	.query_port = query_port,
	.get_port_immutable = get_port_immutable,
	.get_link_layer = get_link_layer,
	.alloc_ucontext = open_context,
	.dealloc_ucontext = close_context,
	.disassociate_ucontext = close_context,
	INIT_RDMA_OBJ_SIZE(ib_ucontext, twin_context, ib),
};

struct ib_device *twin_rdma_add(struct pci_dev *pdev, struct net_device *netdev)
{
	static const char *const names[] = { "rocep1s0f0", "rocep1s0f1", "roceP2p1s0f0", "roceP2p1s0f1" };
	struct twin_rdma *rdma = ib_alloc_device(twin_rdma, ib);

	if (!rdma)
		return NULL;
	rdma->netdev = netdev;
	rdma->ib.node_type = RDMA_NODE_IB_CA;
	rdma->ib.phys_port_cnt = 1;
	rdma->ib.num_comp_vectors = 1;
	rdma->ib.dev.parent = &pdev->dev;
	addrconf_addr_eui48((u8 *)&rdma->ib.node_guid, netdev->dev_addr);
	ib_set_device_ops(&rdma->ib, &rdma_ops);
	if (ib_device_set_netdev(&rdma->ib, netdev, 1) ||
	    ib_register_device(&rdma->ib, names[twin_nic_index(pdev)], NULL)) {
		dev_err(&pdev->dev, "no RDMA device\n");
		ib_dealloc_device(&rdma->ib);
		return NULL;
	}
	return &rdma->ib;
}

void twin_rdma_remove(struct ib_device *rdma)
{
	ib_unregister_device(rdma);
	ib_dealloc_device(rdma);
}
