//! Disks, partitions, volumes and storage pools.

use super::Entry;
use crate::workspace::families::{Family, Hazard};

pub(super) static ENTRIES: &[Entry] = &[
    Entry {
        hazard: Hazard {
            family: Family::Disks,
            name: "wipe-disk",
            reason: "It erases a whole disk or partition, with every file on it.",
            safer: "Work on an image file instead. Only the user should erase a disk.",
            is_catastrophic: true,
        },
        commands: &[
            "dd|dcfldd|dc3dd ... of=<disk>",
            "mkfs|mkfs.*|mke2fs|mkdosfs|mkntfs|newfs*|shred|blkdiscard|nwipe ... <disk>",
            "wipefs ... <disk> -a|--all|-o|--offset !-n|--no-act",
            "sgdisk ... <disk> -Z|-z|-o|--zap|--zap-all|--clear",
            "badblocks ... <disk> -w",
            "cryptsetup luksformat|lukserase|erase <disk>",
            "nvme format|sanitize",
            "fio --filename=<disk> --rw|--readwrite=*write|*rw|*trim",
            "hdparm --security-erase|--security-erase-enhanced",
            "diskutil erasedisk|zerodisk|randomdisk|secureerase|partitiondisk !freespace",
            "format|format.com *:",
            "clear-disk|format-volume",
        ],
    },
    Entry {
        hazard: Hazard {
            family: Family::Disks,
            name: "change-partitions",
            reason: "It changes how a disk is laid out, which can lose everything on it.",
            safer: "Look with `lsblk` or `diskutil list`, and give the user the command to run.",
            is_catastrophic: false,
        },
        commands: &[
            "mkfs|mkfs.*|mke2fs|mkswap ... /dev/*|?",
            "wipefs -a|--all !-n|--no-act",
            "blkdiscard",
            "resize2fs|ntfsresize|fatresize /dev/* *",
            "fdisk|gdisk|cfdisk|sfdisk /dev/*|? !-l|--list|-d|--dump|-J|--json",
            "sgdisk -d|--delete|-n|--new|-Z|--zap-all",
            "parted ... rm|mklabel|mktable|mkpart|resizepart !*.img",
            "gpart|gpt destroy|delete",
            "cryptsetup luksformat|lukserase|erase|lukskillslot|luksremovekey",
            "diskutil erasevolume|reformat",
            "diskutil apfs|cs|corestorage|appleraid delete*|erase*",
            "asr restore --erase",
            "diskpart|remove-partition|initialize-disk",
        ],
    },
    Entry {
        hazard: Hazard {
            family: Family::Disks,
            name: "destroy-volume",
            reason: "It destroys a volume, an array, a pool or a snapshot, with the data in it.",
            safer: "List what it holds, and give the user the command to run.",
            is_catastrophic: false,
        },
        commands: &[
            "lvremove|vgremove|pvremove|lvreduce|pvcreate !-t|--test",
            "lvm lvremove|vgremove|pvremove|lvreduce",
            "mdadm --zero-superblock|--create|-C|--stop|-S|--fail|--remove",
            "zfs destroy|rollback !-n",
            "zpool destroy|labelclear|create|remove !-n",
            "btrfs subvolume|subvol|sub|device delete|del|remove",
            "ceph osd pool delete|rm",
            "ceph osd purge|destroy",
            "rbd rm|remove",
            "umount -a|--all",
            "umount ... /|/home|/var|/boot*|/usr",
            "umount -f|--force|-l|--lazy",
            "grub-install|grub2-install !--version",
            "efibootmgr -B|--delete-bootnum",
        ],
    },
];
