//! The entry points of libomp, and `pthread_create`. They need no rebuild of the program.

mod locks;
mod loops;
mod regions;
mod tasks;
